// Which Hopper kernels a gemm holds.
#pragma once

#include "plan/hopper_plan.hpp"

namespace mmagen {

/// Every tile, cluster and schedule that is worth weighing, each with its usual stages.
std::vector<HopperPlan> hopper_candidates(const Gemm& gemm, const Target& target);

/// The tuning of the kernel that does what the candidate would at these sizes.
Tuning tuning_at(HopperPlan plan, std::int64_t m, std::int64_t n, std::int64_t k);

/// The one that `tuning` describes. With no tuning, the few that the cost model finds best over the
/// sizes that the spec leaves open, the largest tile first. Throws Refused.
std::vector<HopperPlan> choose_hopper_kernels(const Gemm& gemm, const Target& target,
                                              const Tuning& tuning);

}  // namespace mmagen
