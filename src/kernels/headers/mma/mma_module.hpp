#pragma once

#include "ir/ir.hpp"
#include "spec/spec.hpp"

namespace mmagen::kernels {

/// One instruction's types and functions, and a kernel `NAME_kernel` that loads, multiplies and
/// stores. The kernel takes a pointer to a packed matrix for each operand, in the order of Role.
ir::Module mma_module(const Spec& spec, const Instruction& instruction);

/// The same names for a spec that no target can serve. Only their declarations are of use.
ir::Module stand_in_mma_module(const Spec& spec);

}  // namespace mmagen::kernels
