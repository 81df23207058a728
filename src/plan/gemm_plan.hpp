// The kernels of one gemm on one target.
#pragma once

#include "plan/hopper_plan.hpp"
#include "plan/realign_plan.hpp"
#include "plan/warp_plan.hpp"

namespace mmagen {

struct GemmPlan {
  /// So that a tile's number, and a grid's threads, fit in 32 bits.
  static constexpr std::int64_t max_result_elements = std::int64_t{1} << 36;

  /// The launcher picks among them by the sizes.
  std::vector<HopperPlan> hopper;
  /// Beside Hopper kernels, it takes the matrices that TMA cannot address.
  std::optional<WarpPlan> warps;
  /// Where it pays, the Hopper kernels take those too, from copies.
  std::optional<RealignPlan> realign;
  std::string advice;  ///< What would be faster, if anything.

  /// Those of its kernels, the main one's first.
  [[nodiscard]] std::vector<const Instruction*> instructions() const;
  [[nodiscard]] bool transposes_inputs() const { return realign && realign->transposes(); }
  /// Without the copies, whose size the launcher computes.
  [[nodiscard]] std::int64_t workspace_bytes() const;
  /// A line for each kernel.
  [[nodiscard]] std::vector<std::string> description() const;
};

/// Throws Refused.
GemmPlan plan_gemm(const Spec& spec, const Target& target);
/// `spec`, changed as little as it takes to pass.
Spec nearest_gemm(const Spec& spec);
/// `spec` with the plan's choices as its tuning, unless they are several kernels.
Spec with_choices(Spec spec, const GemmPlan& plan);

}  // namespace mmagen
