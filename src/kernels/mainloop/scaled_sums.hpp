// Scales that vary along K, where no instruction takes them. The instruction sums one promotion
// interval, over which neither scale changes, and its sums are then scaled and added to the
// accumulator in f32.
#pragma once

#include "kernels/pipeline/operand_ring.hpp"
#include "plan/parts/mainloop.hpp"

namespace mmagen::kernels {

/// One input's scales, as f32 with a line for each interval.
struct SumScales {
  const OperandRing& ring;
  int block_rows = 0;  ///< So many rows of the input share a scale.
};

/// `promote(accumulator, partial, k_block, interval, down, across)`, which leaves `partial` zero.
/// The last two are the warp's first instructions in the tile.
ir::FunctionRef add_scaled_sums(const MainloopPlan& plan, const std::vector<SumScales>& inputs,
                                const ir::Variable& accumulator, const ir::Variable& partial_sums);

}  // namespace mmagen::kernels
