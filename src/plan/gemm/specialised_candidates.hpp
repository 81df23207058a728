// The warp-specialised kernels that are worth weighing.
#pragma once

#include "plan/gemm/kernel_plan.hpp"

namespace mmagen {

/// Every tile, cluster and split, within the choices that are `given`.
std::vector<KernelPlan> specialised_candidates(const Gemm& gemm, const Target& target,
                                               Tuning given = {});

}  // namespace mmagen
