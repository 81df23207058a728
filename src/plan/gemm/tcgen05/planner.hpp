// Plans a warp-specialised kernel on tcgen05, for a gemm that `tcgen05_serves`.
#pragma once

#include "plan/gemm/kernel_plan.hpp"
#include "plan/pack/sparse_format.hpp"

namespace mmagen {

/// Throws Refused for a tuning that cannot be.
KernelPlan plan_tcgen05(const Gemm& original, const Target& target, const Tuning& tuning);

/// The kernel for what TMA cannot address: threads gather its inputs, and store D.
KernelPlan plan_tcgen05_fallback(const Gemm& original, const Target& target);

/// In which all such kernels of a gemm read its sparse `input`, which is as the caller has it.
SparseFormat tcgen05_sparse_format(const KernelPlan& plan, const GemmInput& input);

}  // namespace mmagen
