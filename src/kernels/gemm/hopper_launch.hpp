#pragma once

#include "kernels/gemm/scope.hpp"
#include "plan/hopper_plan.hpp"

namespace mmagen::kernels {

/// Whether TMA can address the matrices, as the launcher computes it.
ir::Value suits_tma(const Arguments& arguments, const HopperPlan& plan);

/// Encodes the tensor maps, launches the kernel and returns the status. Gives the kernel.
ir::FunctionRef launch_hopper(ir::Builder& b, std::string name, KernelParts& parts,
                              const HopperPlan& plan, const ir::Value& stream);

}  // namespace mmagen::kernels
