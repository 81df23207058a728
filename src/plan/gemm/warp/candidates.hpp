// The interleaved kernels worth estimating.
#pragma once

#include "plan/gemm/kernel_plan.hpp"

namespace mmagen {

/// Each follows the choices that `given` has made, which include no tile.
std::vector<KernelPlan> warp_candidates(const Gemm& gemm, const Target& target,
                                        const Tuning& given = {});

}  // namespace mmagen
