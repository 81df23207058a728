#include "plan/gemm/specialised_candidates.hpp"

#include "catalog/features.hpp"
#include "plan/gemm/cost.hpp"
#include "plan/gemm/specialised.hpp"
#include "plan/gemm/tcgen05/candidates.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

/// A packed input must be the instruction's A.
bool has_packed_input(const Gemm& gemm) { return forced_transposition(gemm).has_value(); }

/// The packed input is the instruction's A at any M, so these must serve every M.
std::vector<std::array<int, 3>> tiles_for_packed_input() {
  std::vector<std::array<int, 3>> tiles;
  for (const int m : {64, 128, 192, 256}) {
    for (const int n : {8, 16, 32, 48, 64, 96, 128, 160, 176, 192, 208, 224, 256}) {
      for (const int lines : {1, 2, 4}) {
        if (n * lines <= 256 && n * lines >= 32) tiles.push_back({m, n, lines});
      }
    }
  }
  return tiles;
}

/// Tiles as the instruction sees them, with K in lines of 128 bytes.
std::vector<std::array<int, 3>> tiles_to_weigh(const Gemm& gemm, bool swaps_operands) {
  if (has_packed_input(gemm)) return tiles_for_packed_input();
  // With the tokens on the instruction's N, a tile can be as narrow as a small M.
  if (swaps_operands)
    return {{64, 8, 4}, {64, 16, 4}, {64, 32, 2}, {64, 64, 2}, {128, 16, 2}, {128, 32, 2}};
  std::vector<std::array<int, 3>> tiles;
  for (const int m : {64, 128, 192, 256}) {
    for (int n = 32; n <= 256; n += 16) {
      tiles.push_back({m, n, 1});
      if (m + n <= 96 || gemm.accumulator == Element::f64) tiles.push_back({m, n, 2});
      if (gemm.accumulator == Element::f64) tiles.push_back({m, n, 4});
    }
  }
  return tiles;
}

/// Larger tiles take longer to add up than splitting them saves.
bool may_split(const KernelPlan& plan) {
  return is_small(plan.schedule.tile) && plan.gemm.accumulator != Element::f16;
}

/// Whether a choice is open, or was made this way.
template <class T>
bool allows(const std::optional<T>& given, T value) {
  return given.value_or(value) == value;
}

void add_schedules(std::vector<KernelPlan>& plans, const Gemm& gemm, const Target& target,
                   const Tuning& given, bool may_cluster) {
  for (const auto& [cluster, side_by_side] : {std::pair{1, false}, {2, false}, {2, true}}) {
    if (!allows(given.cluster, cluster) ||
        (cluster > 1 && !allows(given.side_by_side, side_by_side)) ||
        (!may_cluster && cluster > 1 && !given.cluster))
      continue;
    Tuning tuning = given;
    tuning.cluster = cluster;
    tuning.side_by_side = side_by_side;
    if (!may_split(plans.emplace_back(plan_specialised(gemm, target, tuning))) || given.split_k)
      continue;
    tuning.split_k = 8;
    KernelPlan& split = plans.emplace_back(plan_specialised(gemm, target, tuning));
    split.schedule.split.least_k_blocks = cost::least_k_blocks(split);
  }
}

}  // namespace

std::vector<KernelPlan> specialised_candidates(const Gemm& gemm, const Target& target,
                                               Tuning given) {
  if (supports(target, Feature::tcgen05)) return tcgen05_candidates(gemm, target, given);
  std::vector<KernelPlan> plans;
  const int depth = line_depth(gemm);
  const std::optional<bool> orientation =
      has_packed_input(gemm) ? forced_transposition(gemm) : given.transposed;
  for (const bool transposed : {false, true}) {
    if (!allows(orientation, transposed)) continue;
    given.transposed = transposed;

    const bool swaps_operands =
        !has_packed_input(gemm) && transposed != (gemm.layout_d == Order::col);
    for (auto [m, n, lines] : tiles_to_weigh(gemm, swaps_operands)) {
      // Weights that stream past a few tokens, or are narrow, leave L2 time to spare.
      const bool may_cluster =
          !swaps_operands && !gemm.expands_weights() && (!has_packed_input(gemm) || n > 64);
      if (transposed) std::swap(m, n);
      given.tile = {m, n, lines * depth};
      try {
        add_schedules(plans, gemm, target, given, may_cluster);
      } catch (const Refused&) {
        continue;  // It does not fit in registers or in shared memory.
      }
    }
  }
  return plans;
}

}  // namespace mmagen
