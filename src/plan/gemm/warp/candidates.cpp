#include "plan/gemm/warp/candidates.hpp"

#include <set>

#include "plan/gemm/cost.hpp"
#include "plan/gemm/warp/grid.hpp"
#include "plan/gemm/warp/interleaved.hpp"

namespace mmagen {
namespace {

/// A tile whose parts would make the workspace larger is not split.
constexpr std::int64_t most_workspace_bytes = 32 << 20;

/// A kernel that may split K costs no more where it does not, so it stands for both.
void allow_split(KernelPlan& plan) {
  constexpr int most_parts = 16;
  if (plan.gemm.accumulator == Element::f16) return;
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

}  // namespace

std::vector<KernelPlan> warp_candidates(const Gemm& gemm, const Target& target,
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
