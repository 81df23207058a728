// The scales of a Hopper kernel's partial sums. The producer's spare warps put those of each round,
// which is the K of one partial sum, into the stage as f32, and the consumers read them there.
#pragma once

#include "kernels/gemm/stage_ring.hpp"

namespace mmagen::kernels {

/// `produce_scales(thread, ...)`, by HopperPlan::scale_warps whole warps.
ir::FunctionRef scale_producer(const HopperConstants& c, const StageRing& ring);

/// A consumer's side of one round.
class RoundScales {
 public:
  /// Loads them. `rows` says which 16 rows of the tile are the warp's, in its first strip.
  RoundScales(ir::Builder& b, const HopperPlan& plan, const ir::Value& stage,
              const ir::Value& round, const ir::Value& rows);

  /// The product of those that apply to a slot of a strip's sums.
  [[nodiscard]] ir::Value of(int strip, const ir::Value& slot) const;

 private:
  ScaleLines row_lines_;
  ScaleLines col_lines_;
  ir::Value down_;
  ir::Value across_;
};

}  // namespace mmagen::kernels
