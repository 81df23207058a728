// Rows of A that an array names, on their way into the stages of a ring. TMA would need a copy for
// each row, so spare warps make them with cp.async, and lay them out as TMA would have.
#pragma once

#include "plan/parts/ring.hpp"
#include "plan/parts/stage_scales.hpp"
#include "plan/parts/tma_load.hpp"
#include "support/arithmetic.hpp"

namespace mmagen {

struct RowGatherPlan {
  static constexpr int lines_in_step = 4;  ///< Of which a warp copies 128 bytes at once.

  TmaLoadPlan load;  ///< The one that it stands in for.
  int warps = 0;
  /// cp.async cannot arrive at another CTA's barrier. So in a pair each warp waits for its copies
  /// and arrives itself, after it has started those of so many more stages.
  std::optional<int> lag;
  std::optional<StageScalesPlan> scales;  ///< If the rows' own come with them.
  /// Lanes have the row of each step in a register. Beside wgmma their arithmetic is so slow that
  /// they would otherwise take most of a k-block to start its copies.
  bool keeps_rows = false;

  [[nodiscard]] int steps() const { return ceil_div(load.lines, lines_in_step * warps); }
};

/// Leaves one warp to load scales. Those that need no conversion come with the rows instead, since
/// a load that must first look its row up waits twice.
void share_scales_with_gather(StageScalesPlan& scales, const Gemm& gemm);

/// Of the three that the producer leaves in its warpgroup, beside those that load scales.
constexpr int gathering_warps(bool beside_scales) { return beside_scales ? 2 : 3; }

/// Takes the load of the caller's A out of `loads`, and has `ring` wait for the warps instead.
RowGatherPlan take_row_gather(std::vector<TmaLoadPlan>& loads, RingPlan& ring, int warps);

/// For a pair. A consumer may hold one stage while it waits for the next, so this is at most
/// `stages` - 2.
constexpr int gather_lag(int stages) { return std::min((stages - 1) / 2, 3); }

}  // namespace mmagen
