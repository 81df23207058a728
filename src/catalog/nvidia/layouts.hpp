// The fragment layouts of mma.sync, which wgmma repeats for each of its four warps (PTX ISA,
// "Matrix Fragments"). Lanes form eight groups of four.
#pragma once

#include "catalog/instruction.hpp"

namespace mmagen::nvidia {

/// `k` counts stored elements, each in a slot of `slot_bits`.
Layout a_layout(int m, int k, int slot_bits);
Layout b_layout(int k, int slot_bits);
Layout accumulator_layout(int m, int n);
/// The metadata of a sparse product with an `m` of 16 or 64.
Operand metadata_operand(const Form& form, int slot_bits);

}  // namespace mmagen::nvidia
