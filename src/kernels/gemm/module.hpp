#pragma once

#include "ir/ir.hpp"
#include "plan/gemm/gemm_plan.hpp"

namespace mmagen::kernels {

/// The kernels and their launcher.
ir::Module gemm_module(const Spec& spec, const GemmPlan& plan);

/// The same entry points for a target that cannot serve the spec: each returns an error, or 0
/// bytes. `elsewhere` is its module on a target that can, or an empty one if none can.
ir::Module stand_in_gemm_module(const Spec& spec, const ir::Module& elsewhere);

}  // namespace mmagen::kernels
