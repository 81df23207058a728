// Split-K's reduction. Nobody waits for another CTA, so the grid need not be resident all at once.
#pragma once

#include "kernels/pipeline/tile_scheduler.hpp"
#include "plan/parts/accumulator.hpp"

namespace mmagen::kernels {

/// By a warp whose first row is `warp_row`, with an array for each of its atoms. Gives whether it
/// has rows to store: those of a whole tile or, if it is the last of a split tile's warps to
/// arrive, the accumulators of all the splits, added in one order.
ir::Value reduce_splits(Scope& b, const TileScheduler& scheduler,
                        const AccumulatorPlan& accumulator, const std::vector<ir::Value>& atoms,
                        const Work& work, const WarpPlace& warp, const ir::Value& warp_row);

}  // namespace mmagen::kernels
