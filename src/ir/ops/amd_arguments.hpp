#pragma once

#include "ir/operation.hpp"

namespace mmagen::ir::ops {

/// The call of an AMD matrix instruction. Each named argument is an operand, named after its role,
/// or a modifier that the caller picks at compile time.
Intrinsic amd_intrinsic(const Instruction& instruction);

}  // namespace mmagen::ir::ops
