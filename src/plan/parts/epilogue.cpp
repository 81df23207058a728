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
  // The store, and the terms for each subtile, are written for this lane map.
  const Layout of_wgmma{
      {{4, mmagen::cols(2)}, {8, mmagen::rows(1)}},
      {{2, mmagen::cols(1)}, {2, mmagen::rows(8)}, {tile_n / 8, mmagen::cols(8)}}};
  if (accumulator.layout != of_wgmma) return std::nullopt;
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

/// Takes the columns' scales out of the last term for each atom, if they are its last factor.
void defer_column_scales(EpiloguePlan& plan) {
  auto* scale = plan.per_atom.empty() ? nullptr : std::get_if<ScaleTerm>(&plan.per_atom.back());
  if (scale == nullptr || !scale->b.scales_lines() || present(scale->b.scaling).has_global) return;
  plan.per_subtile.insert(plan.per_subtile.begin(), ColumnScaleTerm{present(scale->b.scaling)});
  scale->b.scaling.reset();
  scale->leaves_columns = true;
  if (!scale->alpha && !scale->has_scales()) plan.per_atom.pop_back();
}

}  // namespace

int EpiloguePlan::extra_registers(const AccumulatorPlan& accumulator) const {
  const int tile_n = accumulator.layout.extent().col;
  // Lanes that store a transposed tile themselves keep an address for each column.
  int count = !tma && order == Order::col ? tile_n / 4 : 0;
  const auto* scale = find<ScaleTerm>();
  if (find<ColumnScaleTerm>() == nullptr && (scale == nullptr || !scale->has_scales()))
    return count;
  // f16 accumulators are widened before they are scaled.
  if (accumulator.type == Element::f16) count += accumulator.atoms * accumulator.registers;
  return count + 16 + (scale != nullptr && scale->b.scales_lines() ? tile_n / 2 : 0);
}

EpiloguePlan plan_epilogue(const Gemm& gemm, const AccumulatorPlan& accumulator, bool may_use_tma) {
  EpiloguePlan plan{gemm.arithmetic(), gemm.d, gemm.layout_d, terms_of(gemm)};
  if (may_use_tma) plan.tma = plan_tma_store(gemm, accumulator);
  if (!plan.tma) return plan;
  for (; !plan.per_atom.empty() && needs_only_columns(plan.per_atom.back());
       plan.per_atom.pop_back())
    plan.per_subtile.insert(plan.per_subtile.begin(), plan.per_atom.back());
  defer_column_scales(plan);
  return plan;
}

}  // namespace mmagen
