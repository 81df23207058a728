// The tcgen05 kernels that are worth weighing.
#pragma once

#include <vector>

#include "plan/gemm/kernel_plan.hpp"

namespace mmagen {

/// Within the choices that are `given`.
std::vector<KernelPlan> tcgen05_candidates(const Gemm& gemm, const Target& target,
                                           const Tuning& given);

}  // namespace mmagen
