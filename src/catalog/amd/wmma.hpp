#pragma once

#include "catalog/instruction.hpp"

namespace mmagen::amd {

// The spellings and operands of WMMA and SWMMAC in each generation.
void describe_rdna3(Instruction& instruction);
void describe_rdna4(Instruction& instruction);
void describe_gfx125(Instruction& instruction);

}  // namespace mmagen::amd
