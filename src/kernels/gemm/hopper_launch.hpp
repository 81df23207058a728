#pragma once

#include "kernels/gemm/scope.hpp"
#include "plan/hopper_plan.hpp"

namespace mmagen::kernels {

/// Whether TMA can address the matrices, as the launcher computes it.
ir::Value suits_tma(const Arguments& arguments, const std::vector<HopperPlan>& plans);

/// Picks the kernel that should be fastest, launches it and returns the status. The kernels are
/// added to `module`. `arguments` are under the spec's names.
void launch_hopper(ir::Builder& b, ir::Module& module, const std::vector<HopperPlan>& plans,
                   const Arguments& arguments, const ir::Value& stream);

}  // namespace mmagen::kernels
