// What the planners share whose kernels have a CTA for each tile, and warps that issue their own
// products.
#pragma once

#include "plan/gemm/kernel_plan.hpp"

namespace mmagen {

/// Those that fit on an SM together, if each thread has so many registers.
int resident_ctas(const KernelPlan& plan, int registers);
/// Has the kernel split K into up to so many parts. Throws Refused if it cannot.
void split_warp_plan(KernelPlan& plan, int most_parts);
/// Plans the order of the tiles, split-K and the epilogue of a kernel that has its pipeline.
void finish_warp_plan(KernelPlan& plan, const Tuning& tuning, int registers);

}  // namespace mmagen
