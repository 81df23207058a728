// One k-step of a warp's own instructions, on fragments that are in registers.
#pragma once

#include <map>

#include "kernels/scope.hpp"
#include "plan/parts/mainloop.hpp"

namespace mmagen::kernels {

/// `multiply(acc, fragments...)`, with one of `inputs` for each input of the instruction. It
/// takes all the k-steps that share their fragments.
ir::FunctionRef multiply_fragments(const KernelContext& context, const MainloopPlan& plan,
                                   const ir::Variable& accumulator,
                                   const std::map<Role, ir::Variable>& inputs);
/// `multiply(acc, fragments..., k_step, i, j)`: one instruction of those, held in its place in the
/// order of AMD's instructions.
ir::FunctionRef multiply_one(const KernelContext& context, const MainloopPlan& plan,
                             const ir::Variable& accumulator,
                             const std::map<Role, ir::Variable>& inputs);
/// The instruction on plain arrays, since a GEMM's source has no fragment types.
ir::FunctionRef bare_instruction(const KernelContext& context, const Instruction& mma);

}  // namespace mmagen::kernels
