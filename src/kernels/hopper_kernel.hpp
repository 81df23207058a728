#pragma once

#include "ir/ir.hpp"
#include "plan/hopper_gemm.hpp"

namespace mmagen::kernels {

/// `name(a_map, b_map, d_map, sizes...)`, with those of m, n and k that are dynamic.
ir::FunctionRef hopper_kernel(std::string name, const HopperGemmPlan& plan);

}  // namespace mmagen::kernels
