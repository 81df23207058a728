// Plans an interleaved kernel, for AMD's targets with buffer loads.
#pragma once

#include "plan/gemm/kernel_plan.hpp"

namespace mmagen {

/// So that a buffer's 31 bits of offset reach all the lines of a tile.
constexpr int most_buffer_lines = 512;
constexpr int longest_buffer_stride = 1 << 22;  ///< In bytes, and itself too long.

/// Whether the target has buffer loads, and they can copy these inputs at the sizes that are fixed.
bool interleaved_serves(const Gemm& gemm, const Target& target);

class InterleavedPlanner {
 public:
  InterleavedPlanner(const Gemm& gemm, const Target& target);

  /// With the usual tile, unless the tuning has one. Throws Refused for a tuning that cannot be.
  [[nodiscard]] KernelPlan plan(const Tuning& tuning) const;
  /// Empty if the tile, as the kernel sees it, does not fit with the tuning's other choices.
  [[nodiscard]] std::optional<KernelPlan> with_tile(const TileShape& tile,
                                                    const Tuning& tuning) const;
  /// The K in so many bytes of the wider input, or more if a k-block needs more.
  [[nodiscard]] int depth_of(int line_bytes) const;

 private:
  [[nodiscard]] bool suits(const TileShape& tile) const;
  [[nodiscard]] std::optional<KernelPlan> with_warps(const TileShape& tile, int warps) const;
  [[nodiscard]] int adjacent_steps(const MainloopPlan& loop) const;

  Gemm gemm_;
  Instruction mma_;
};

}  // namespace mmagen
