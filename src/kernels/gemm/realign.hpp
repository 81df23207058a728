// The launcher's side of the copies that TMA reads in place of A and B. Which inputs are copied
// depends on sizes and strides alone, since callers size the workspace before they have pointers.
#pragma once

#include "kernels/host/fields.hpp"
#include "plan/gemm/gemm_plan.hpp"

namespace mmagen::kernels {

/// The plan's own bytes, and room for the copies.
ir::FunctionRef workspace_bytes_with_copies(const GemmFields& fields, const GemmPlan& plan);

struct Realigned {
  GemmArguments arguments;  ///< For the TMA kernels: an input's are its copy's, if one was made.
  ir::FunctionRef kernel;
};
/// Launches the copies where they pay and then let the TMA kernels run.
Realigned realign_inputs(ir::Builder& b, const ir::Module& module, const GemmFields& fields,
                         const GemmPlan& plan, const GemmArguments& arguments,
                         const ir::Value& stream);

}  // namespace mmagen::kernels
