#include "plan/gemm/tcgen05/candidates.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "plan/gemm/cost.hpp"
#include "plan/gemm/specialised.hpp"
#include "plan/gemm/tcgen05/planner.hpp"
#include "plan/gemm/tuning.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

struct Tcgen05Shape {
  int n = 0;
  int cta_group = 1;
  bool splits = false;
};

/// With no card to fit a model to, these are few. ThunderKittens and DeepGEMM take a pair on
/// 256 x 256 for a large product, and narrower tiles to fill a last wave. One CTA, with K split,
/// serves a product that has fewer tiles than the GPU has SMs.
constexpr std::array<Tcgen05Shape, 10> tcgen05_shapes{{{256, 2},
                                                       {192, 2},
                                                       {128, 2},
                                                       {64, 2},
                                                       {256, 1},
                                                       {128, 1},
                                                       {128, 1, true},
                                                       {64, 1, true},
                                                       {32, 1, true},
                                                       {16, 1, true}}};

/// The cost model does not see that threads load scales more slowly than TMA. That is worth it only
/// for the few tokens of a tile that is too narrow for TMA's blocks.
bool loads_scales_as_well(const KernelPlan& plan, const KernelPlan& usual) {
  return plan.specialised()->loads.size() >= usual.specialised()->loads.size() ||
         (plan.gemm.is_transposed() && plan.schedule.tile.n <= 64);
}

void add_shapes(std::vector<KernelPlan>& plans, const Gemm& gemm, const Target& target,
                const Tuning& given, const KernelPlan& usual) {
  const bool swaps_operands = given.transposed != usual.gemm.is_transposed();
  for (const auto& [n, cta_group, splits] : tcgen05_shapes) {
    // With the tokens on the instruction's N, a tile can be as narrow as a small M.
    if (given.cluster.value_or(cta_group) != cta_group || (swaps_operands && n > 64)) continue;
    const int m = usual.schedule.tile.m;
    // A k-block of narrow weights has few bytes, and each passes through two rings.
    const int k = usual.schedule.tile.k * (gemm.expands_weights() ? std::clamp(256 / n, 1, 4) : 1);
    Tuning tuning = given;
    tuning.tile = given.transposed == true ? std::array{n, m, k} : std::array{m, n, k};
    tuning.cluster = cta_group;
    if (splits && !given.split_k && gemm.accumulator != Element::f16) tuning.split_k = 8;
    try {
      KernelPlan plan = plan_tcgen05(gemm, target, tuning);
      if (plan.schedule.cluster() != cta_group || !loads_scales_as_well(plan, usual) ||
          !plan.can_store_d())
        continue;
      if (!given.split_k) plan.schedule.split.least_k_blocks = cost::least_k_blocks(plan);
      plans.push_back(std::move(plan));
    } catch (const Refused&) {
      continue;  // It does not fit in registers or in shared memory.
    }
  }
}

}  // namespace

std::vector<KernelPlan> tcgen05_candidates(const Gemm& gemm, const Target& target,
                                           const Tuning& given) {
  const KernelPlan usual = plan_tcgen05(gemm, target, given);
  if (usual.gathers()) return {usual};
  std::vector<KernelPlan> plans;
  Tuning tuning = given;
  tuning.transposed = usual.gemm.is_transposed();
  add_shapes(plans, gemm, target, tuning, usual);
  if (given.transposed || forced_transposition(gemm)) return plans;
  tuning.transposed = !usual.gemm.is_transposed();
  add_shapes(plans, gemm, target, tuning, usual);
  return plans;
}

}  // namespace mmagen
