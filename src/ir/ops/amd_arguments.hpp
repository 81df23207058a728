#pragma once

#include "ir/operation.hpp"

namespace mmagen::ir::ops {

/// The call of an AMD matrix instruction. Each named argument is an operand, named after its role,
/// or a modifier that the caller picks at compile time.
Intrinsic amd_intrinsic(const Instruction& instruction);

/// Whether LLVM's back end would sink the product into a divergent branch, though its intrinsic is
/// convergent (llvm-project 178314 and 178627, fixed in 23). Convergent empty asm on D holds it.
bool needs_holding(const Instruction& instruction);

}  // namespace mmagen::ir::ops
