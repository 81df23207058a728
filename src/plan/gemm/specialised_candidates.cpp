#include "plan/gemm/specialised_candidates.hpp"

#include "catalog/features.hpp"
#include "plan/gemm/cost.hpp"
#include "plan/gemm/specialised.hpp"
#include "plan/gemm/specialised_registers.hpp"
#include "plan/gemm/tcgen05/candidates.hpp"
#include "plan/gemm/warp/ring_mma.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

/// A packed input must be the instruction's A.
bool has_packed_input(const Gemm& gemm) { return forced_transposition(gemm).has_value(); }

using Tiles = std::vector<std::array<int, 3>>;

/// Up to this M + N, a tile is faster two lines deep than one.
constexpr int most_deep_sides = 144;

/// With the tokens on the instruction's N, a tile can fit any M to within 8. Narrow ones are
/// deeper, so that a stage is worth its barriers.
Tiles tiles_across_tokens(const Gemm& gemm) {
  Tiles tiles;
  for (const int m : {64, 128, 192, 256}) {
    for (int n = 8; n <= 256; n += 8) {
      for (const int lines : {1, 2, 4}) {
        if (lines == 1 && m + n <= most_deep_sides && !has_packed_input(gemm)) continue;
        if (n * lines <= 256 && n * lines >= 32) tiles.push_back({m, n, lines});
      }
    }
  }
  return tiles;
}

Tiles tiles_down_tokens(const Gemm& gemm) {
  Tiles tiles;
  for (const int m : {64, 128, 192, 256}) {
    for (int n = 32; n <= 256; n += 16) {
      const bool is_f64 = gemm.accumulator == Element::f64;
      if (m + n > most_deep_sides || is_f64) tiles.push_back({m, n, 1});
      if (m + n <= most_deep_sides + 32 || is_f64) tiles.push_back({m, n, 2});
      if (is_f64) tiles.push_back({m, n, 4});
    }
  }
  return tiles;
}

/// With their depths in elements. mma.sync has fewer registers, so fewer widths, and less
/// shared memory, so large tiles may be half a line deep.
Tiles tiles_for(const Gemm& gemm, const Target& target, bool is_across_tokens) {
  const bool by_warps = multiplies_ring_by_warps(target);
  const int depth = line_depth(gemm);
  Tiles tiles;
  for (const auto [m, n, lines] :
       is_across_tokens ? tiles_across_tokens(gemm) : tiles_down_tokens(gemm)) {
    if (by_warps && (n > 192 || (n > 40 && n % 16 != 0))) continue;
    tiles.push_back({m, n, lines * depth});
    if (by_warps && lines == 1 && m + n > 192) tiles.push_back({m, n, depth / 2});
  }
  return tiles;
}

/// With a margin of registers, since ptxas spills now and then where a split only just fits.
bool may_split(const KernelPlan& whole) {
  if (whole.gemm.accumulator == Element::f16) return false;
  constexpr int margin = 24;
  return spare_registers_if_split(whole) >= (is_small(whole.schedule.tile) ? 0 : margin);
}

/// Where each mma.sync has sums of its own, ptxas starts so many at once that a large tile spills.
/// Scaling those sums takes most of the time, whatever the tile.
bool is_too_large_to_scale(const MainloopPlan& loop) {
  if (loop.ring_mma() == nullptr || !loop.promotes() || loop.ring_mma()->held_steps > 1)
    return false;
  const bool is_tight = loop.k_steps >= 4 && loop.warps > warps_per_warpgroup;
  return loop.accumulator.registers * loop.accumulator.atoms > (is_tight ? 24 : 40);
}

bool gathers_slowly(const KernelPlan& plan) {
  const std::optional<RowGatherPlan>& gather = plan.specialised()->gather;
  return gather && !gather->keeps_rows;
}

/// Whether a choice is open, or was made this way.
template <class T>
bool allows(const std::optional<T>& given, T value) {
  return given.value_or(value) == value;
}

void add_schedules(std::vector<KernelPlan>& plans, SpecialisedPlanner& planner, const Tuning& given,
                   bool may_cluster) {
  for (const auto& [cluster, side_by_side] : {std::pair{1, false}, {2, false}, {2, true}}) {
    if (!allows(given.cluster, cluster) ||
        (cluster > 1 && !allows(given.side_by_side, side_by_side)) ||
        (!may_cluster && cluster > 1 && !given.cluster))
      continue;
    Tuning tuning = given;
    tuning.cluster = cluster;
    tuning.side_by_side = side_by_side;
    KernelPlan whole = planner.plan(tuning);
    if (whole.schedule.cluster() != cluster && !given.cluster) continue;

    // With two stages, a load could only start when its stage's products have ended. With three
    // deep ones, a shallower tile is faster.
    const bool is_deep =
        whole.schedule.tile.k > line_depth(whole.gemm) && whole.gemm.accumulator != Element::f64;
    if (whole.stages() < (is_deep ? 4 : 3) || !whole.can_store_d()) return;
    if (is_too_large_to_scale(whole.mainloop) || gathers_slowly(whole)) return;
    plans.push_back(std::move(whole));
    if (given.split_k || !may_split(plans.back())) continue;
    tuning.split_k = 8;
    KernelPlan& split = plans.emplace_back(planner.plan(tuning));
    split.schedule.split.least_k_blocks = cost::least_k_blocks(split);
  }
}

}  // namespace

std::vector<KernelPlan> specialised_candidates(const Gemm& gemm, const Target& target,
                                               Tuning given) {
  if (supports(target, Feature::tcgen05)) return tcgen05_candidates(gemm, target, given);
  std::vector<KernelPlan> plans;
  plans.reserve(2048);  // Plans are large, and pages that are never touched cost nothing.
  SpecialisedPlanner planner(gemm, target);
  const std::optional<bool> orientation =
      has_packed_input(gemm) ? forced_transposition(gemm) : given.transposed;
  for (const bool transposed : {false, true}) {
    if (!allows(orientation, transposed)) continue;
    given.transposed = transposed;

    const bool is_across_tokens = has_packed_input(gemm) || transposed;
    for (auto [m, n, k] : tiles_for(gemm, target, is_across_tokens)) {
      // Weights that stream past a few tokens leave L2 time to spare.
      const bool may_cluster = (!is_across_tokens || n > 32) && !multiplies_ring_by_warps(target);
      if (transposed) std::swap(m, n);
      given.tile = {m, n, k};
      try {
        add_schedules(plans, planner, given, may_cluster);
      } catch (const Refused&) {
        continue;  // It does not fit in registers or in shared memory.
      }
    }
  }
  return plans;
}

}  // namespace mmagen
