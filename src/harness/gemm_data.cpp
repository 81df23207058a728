#include "harness/gemm_data.hpp"

#include <numeric>

#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace mmagen {
namespace {

Matrix spaced(const Gemm& gemm, const Spacing& spacing, Element type, std::int64_t rows,
              std::int64_t cols, Order order) {
  Matrix matrix(type, rows, cols, order,
                stride_for(gemm, spacing, type, order == Order::row ? cols : rows));
  std::ranges::fill(matrix.bytes(), GemmData::poison);
  return matrix;
}

}  // namespace

std::int64_t stride_for(const Gemm& gemm, const Spacing& spacing, Element type,
                        std::int64_t length) {
  const int bytes = std::max(gemm.options.alignment, spacing.rounded ? Gemm::vector_bytes : 0);
  const std::int64_t step = bytes == 0 ? 1 : 8 * bytes / std::gcd(8 * bytes, bits_of(type));
  return round_up(length, step) + spacing.padding * step;
}

GemmData::GemmData(const Gemm& gemm, const GemmShape& its_shape, int its_batches,
                   const Spacing& its_spacing, const std::vector<Role>& shared)
    : shape(its_shape),
      batches(its_batches),
      spacing(its_spacing),
      bias(gemm.c, 1, gemm.options.epilogue.bias ? shape.n : 0) {
  if (gemm.options.alignment != 0) spacing.offset = 0;
  const auto add = [&](Role role, Element type, std::int64_t rows, std::int64_t cols,
                       bool by_rows) {
    for (int batch = 0; batch < (contains(shared, role) ? 1 : batches); ++batch)
      matrices[role].push_back(
          spaced(gemm, spacing, type, rows, cols, by_rows ? Order::row : Order::col));
  };
  add(Role::a, gemm.a.type, shape.m, shape.k, gemm.a.k_contiguous);
  add(Role::b, gemm.b.type, shape.k, shape.n, !gemm.b.k_contiguous);
  if (gemm.options.epilogue.beta)
    add(Role::c, gemm.c, shape.m, shape.n, gemm.layout_d == Order::row);
  add(Role::d, gemm.d, shape.m, shape.n, gemm.layout_d == Order::row);
  if (!gemm.a.scaling || !gemm.b.scaling) return;
  const std::int64_t blocks = ceil_div(shape.k, gemm.a.scaling->k);
  add(Role::scale_a, gemm.a.scaling->format, shape.m, blocks, /*by_rows=*/true);
  add(Role::scale_b, gemm.b.scaling->format, blocks, shape.n, /*by_rows=*/false);
}

}  // namespace mmagen
