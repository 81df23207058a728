// A GEMM's launcher: it checks the arguments, describes the matrices to TMA, and starts the kernel.
#pragma once

#include "ir/ir.hpp"
#include "plan/hopper_gemm.hpp"

namespace mmagen::kernels {

ir::Module gemm_module(const Spec& spec, const HopperGemmPlan& plan);
/// The same API with no kernel: the launcher returns an error.
ir::Module stand_in_gemm_module(const Spec& spec);

}  // namespace mmagen::kernels
