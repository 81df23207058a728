#pragma once

#include "catalog/instruction.hpp"

namespace mmagen {

/// The spellings, operands and emulation of mma.sync, dense or sparse, scaled or not.
void describe_mma_sync(Instruction& instruction);

/// What ptxas turns a warp-level instruction into where the GPU lacks it; empty if it is native.
std::string warp_level_emulation(const Form& form, const Target& target);

}  // namespace mmagen
