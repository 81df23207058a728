#include "plan/gemm/warp/candidates.hpp"

#include <set>

#include "catalog/features.hpp"
#include "plan/gemm/cost.hpp"
#include "plan/gemm/tuning.hpp"
#include "plan/gemm/warp/grid.hpp"
#include "plan/gemm/warp/interleaved.hpp"

namespace mmagen {
namespace {

/// A tile whose parts would make the workspace larger is not split.
constexpr std::int64_t most_workspace_bytes = 32 << 20;

constexpr int largest_tile_area = 256 * 128;

/// A kernel that may split K costs no more where it does not, so it stands for both.
void allow_split(KernelPlan& plan) {
  constexpr int most_parts = 16;
  if (plan.gemm.accumulator == Element::f16) return;
  // The largest tile has no register left for both a part and a batch.
  const TileShape& tile = plan.schedule.tile;
  const bool is_nvidia = plan.mainloop.mma.target->vendor() == Vendor::nvidia;
  if (is_nvidia && plan.gemm.options.batched && tile.m * tile.n >= largest_tile_area) return;
  split_warp_plan(plan, most_parts);
  if (plan.workspace_bytes() > most_workspace_bytes) return split_warp_plan(plan, 1);
  plan.schedule.split.least_k_blocks = cost::least_k_blocks(plan);
}

/// Small tiles are deeper, so that a k-block is worth its barriers and keeps enough bytes in
/// flight.
std::vector<int> line_bytes_for(int m, int n) {
  if (m + n <= 96) return {128, 256, 512};
  if (m + n <= 192) return {128, 256};
  return {64, 128};
}

/// Only so many tokens are fitted by swapping the operands, since the instruction's N is shorter
/// than its M.
constexpr int fewest_tokens = 8;

/// As the kernel has them, for the counts of tokens that one tile may serve.
std::vector<TileShape> multistage_tiles(const MultistagePlanner& planner,
                                        const std::vector<int>& tokens, Duty duty) {
  const Gemm& gemm = planner.gemm();
  const int largest = duty == Duty::main ? largest_tile_area : 64 * 64;
  std::vector<TileShape> tiles;
  for (const int m : tokens) {
    for (const int n : {32, 64, 128, 256}) {
      if (m * n > largest || (duty == Duty::fallback && n > 64)) continue;
      const int weights = n * bits_of(gemm.weights().type) / bits_of(gemm.weights().multiplied_as);
      std::set<int> depths;
      for (const int bytes : line_bytes_for(m, weights)) depths.insert(planner.depth_of(bytes));
      for (const int k : depths) {
        // Threads widen FP6 to bytes, and ptxas starts all of a k-block's loads at once.
        if (bits_of(gemm.a.type) == 6 && k > 256) continue;
        tiles.push_back(tile_in_kernel(gemm, {m, n, k}));
      }
    }
  }
  return tiles;
}

}  // namespace

std::vector<KernelPlan> multistage_candidates(const Gemm& gemm, const Target& target,
                                              const Tuning& given, Duty duty, int allowed_bytes) {
  std::vector<KernelPlan> plans;
  const auto add = [&](const MultistagePlanner& planner, const std::vector<int>& tokens) {
    for (const TileShape& tile : multistage_tiles(planner, tokens, duty)) {
      std::optional<KernelPlan> plan = planner.with_tile(tile, given, allowed_bytes);
      // With two stages, the last copies of a k-block would have no time to arrive.
      if (!plan || (plan->stages() < 3 && supports(target, Feature::cp_async))) continue;
      if (!given.split_k) allow_split(*plan);
      plans.push_back(std::move(*plan));
    }
  };
  const MultistagePlanner usual(gemm, target, given.transposed);
  add(usual, {fewest_tokens, 16, 32, 48, 64, 96, 128, 160, 192, 256});
  if (usual.gemm().is_transposed() || given.transposed) return plans;
  if (const MultistagePlanner swapped(gemm, target, true); swapped.gemm().is_transposed())
    add(swapped, {fewest_tokens});
  return plans;
}

std::vector<KernelPlan> interleaved_candidates(const Gemm& gemm, const Target& target,
                                               const Tuning& given) {
  constexpr std::array sides{16, 32, 64, 96, 128, 192, 256};
  const InterleavedPlanner planner(gemm, target);
  std::vector<KernelPlan> plans;
  for (const int m : sides) {
    for (const int n : sides) {
      std::set<int> depths;
      for (const int bytes : line_bytes_for(m, n)) depths.insert(planner.depth_of(bytes));
      for (const int k : depths) {
        std::optional<KernelPlan> plan = planner.with_tile({m, n, k}, given);
        if (!plan) continue;
        if (!given.split_k) allow_split(*plan);
        plans.push_back(std::move(*plan));
      }
    }
  }
  return plans;
}

}  // namespace mmagen
