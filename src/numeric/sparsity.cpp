#include "numeric/sparsity.hpp"

#include <bitset>

#include "support/error.hpp"

namespace mmagen {
namespace {

std::bitset<4> units_to_keep(const Matrix& dense, std::int64_t row, std::int64_t first,
                             Sparsity pattern) {
  const SparseGroup group = group_of(pattern);
  const auto wanted = static_cast<std::size_t>(group.kept());
  std::bitset<4> keep;
  for (int i = 0; i < group.elements(); ++i) {
    if (dense.at(row, first + i) != 0) keep.set(static_cast<std::size_t>(i / group.unit_size));
  }
  if (keep.count() > wanted) {
    fail(Exit::refused, "row {}, columns {} to {}: too many non-zeros for {} sparsity", row, first,
         first + group.elements() - 1, pattern);
  }
  for (std::size_t unit = 0; keep.count() < wanted; ++unit) keep.set(unit);
  return keep;
}

}  // namespace

Compressed compress(const Matrix& dense, Sparsity pattern) {
  const SparseGroup group = group_of(pattern);
  const std::int64_t cols = dense.cols() / 2;
  Compressed result{Matrix(dense.type(), dense.rows(), cols, dense.order()),
                    Matrix(Element::u8, dense.rows(), cols / group.unit_size)};
  for (std::int64_t row = 0; row < dense.rows(); ++row) {
    std::int64_t col = 0;
    for (std::int64_t first = 0; first < dense.cols(); first += group.elements()) {
      const std::bitset<4> keep = units_to_keep(dense, row, first, pattern);
      for (int i = 0; i < group.elements(); ++i) {
        const auto unit = static_cast<std::size_t>(i / group.unit_size);
        if (!keep[unit]) continue;
        result.indices.set_code(row, col / group.unit_size, unit);
        result.values.set_code(row, col++, dense.code(row, first + i));
      }
    }
  }
  return result;
}

}  // namespace mmagen
