// Which Hopper kernels a gemm holds.
#pragma once

#include "plan/hopper_plan.hpp"

namespace mmagen {

/// Every tile, cluster and schedule that is worth weighing, within the choices that are `given`.
std::vector<HopperPlan> hopper_candidates(const Gemm& gemm, const Target& target,
                                          Tuning given = {});

/// The tuning of the kernel that does what the candidate would at these sizes.
Tuning tuning_at(HopperPlan plan, std::int64_t m, std::int64_t n, std::int64_t k);

/// The one that a tuning with a tile or stages describes. Otherwise the few that the cost model
/// finds best over the sizes that the spec leaves open, the largest tile first. Throws Refused.
std::vector<HopperPlan> choose_hopper_kernels(const Gemm& gemm, const Target& target,
                                              const Tuning& tuning);

}  // namespace mmagen
