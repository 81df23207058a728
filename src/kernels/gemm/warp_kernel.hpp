#pragma once

#include "kernels/gemm/scope.hpp"
#include "plan/warp_plan.hpp"

namespace mmagen::kernels {

struct WarpKernel {
  ir::FunctionRef kernel;
  ir::Value blocks;  ///< As the launcher computes them.
};

WarpKernel warp_kernel(std::string name, KernelParts& parts, const WarpPlan& plan);

}  // namespace mmagen::kernels
