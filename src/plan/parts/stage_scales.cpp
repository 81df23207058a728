#include "plan/parts/stage_scales.hpp"

#include <numeric>

#include "support/error.hpp"

namespace mmagen {
namespace {

// A block of the whole side has the size 0, which every span divides.

/// A warp's rows start at a multiple of their number, even in a tile that has moved up.
ScaleLines lines_of_rows(const Scaling& scaling, int tile_m, const AccumulatorPlan& accumulator) {
  const int rows = accumulator.warp_rows;
  if (scaling.rows % rows == 0) return {scaling, rows, tile_m / rows, accumulator.atoms};
  return {scaling, 1, tile_m, 2 * accumulator.atoms};
}

ScaleLines lines_of_cols(const Scaling& scaling, int tile_n) {
  const int span = std::gcd(scaling.rows, tile_n);
  if (span >= 8) return {scaling, span, tile_n / span, tile_n / span};
  return {scaling, 1, tile_n, tile_n / 4};
}

}  // namespace

StageScalesPlan plan_stage_scales(const Gemm& gemm, const TileShape& tile,
                                  const AccumulatorPlan& accumulator, int interval_k, int offset) {
  StageScalesPlan plan{
      .interval_k = interval_k, .intervals = tile.k / interval_k, .offset = offset};
  if (gemm.a.scales_along_k())
    plan.rows = lines_of_rows(present(gemm.a.scaling), tile.m, accumulator);
  if (gemm.b.scales_along_k()) plan.cols = lines_of_cols(present(gemm.b.scaling), tile.n);
  return plan;
}

}  // namespace mmagen
