// Plans a multistage kernel, which every target can run.
#pragma once

#include "plan/gemm/kernel_plan.hpp"
#include "plan/pack/sparse_format.hpp"

namespace mmagen {

enum class Duty : std::uint8_t {
  main,
  fallback,  ///< For what other kernels cannot serve: a small tile, which compiles quickly.
};

/// The target must have a `warp_instruction`. Throws Refused for a tuning that cannot be.
KernelPlan plan_multistage(const Gemm& gemm, const Target& target, const Tuning& tuning, Duty duty);
/// In which such a kernel reads its sparse input.
SparseFormat sparse_format_of(const KernelPlan& plan);

}  // namespace mmagen
