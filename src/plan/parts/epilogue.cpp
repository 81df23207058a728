#include "plan/parts/epilogue.hpp"

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

std::optional<TmaStorePlan> plan_tma_store(const Gemm& gemm, const AccumulatorPlan& accumulator) {
  const int bits = bits_of(gemm.d);
  const int rows = accumulator.warp_rows;
  const int tile_n = accumulator.layout.extent().col;
  const int cols = TmaStorePlan::subtile_words * accumulator.layout.lanes() * 32 / bits / rows;
  if (accumulator.type == Element::f64 || bits < 16 || tile_n < cols) return std::nullopt;
  const bool by_rows = gemm.layout_d == Order::row;
  const SharedTile of_columns{cols, rows * bits / 8,
                              bits == 16 ? Swizzle::bytes_32 : Swizzle::bytes_64};
  TmaStorePlan plan{.type = gemm.d,
                    .order = gemm.layout_d,
                    .subtile = by_rows ? SharedTile{rows, cols * bits / 8} : of_columns,
                    .subtile_cols = cols,
                    .subtiles = ceil_div(tile_n, cols),
                    .overlap_cols = round_up(tile_n, cols) - tile_n};
  plan.may_be_ragged = plan.as_in_d(gemm.m, gemm.n).second.value_or(1) % plan.chunk_elements() != 0;
  return plan;
}

}  // namespace

bool EpiloguePlan::scales_columns() const {
  const std::optional<Scaling>& scaling = gemm.b.scaling;
  return scaling && !scaling->varies_along_k() && scaling->rows != Scaling::whole;
}

EpiloguePlan plan_epilogue(const Gemm& gemm, const AccumulatorPlan& accumulator, bool may_use_tma) {
  EpiloguePlan plan{.gemm = gemm};
  if (may_use_tma) plan.tma = plan_tma_store(gemm, accumulator);
  // The scale must be the last factor, and come before every addend.
  const Epilogue& terms = gemm.options.epilogue;
  plan.shares_column_scales = plan.scales_columns() && plan.tma &&
                              !present(gemm.b.scaling).has_global && !terms.beta &&
                              !(terms.bias && gemm.is_transposed());
  return plan;
}

}  // namespace mmagen
