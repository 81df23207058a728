// Blackwell's tcgen05.mma: one thread issues an MMA whose accumulator lies in tensor memory (TMEM).
//
// TMEM has 128 lanes of 32-bit columns, and thread t of a warpgroup reads and writes lane t. An
// operand there has a Layout like one in registers, with a column for each register. With a
// cta_group of 2, layouts and tiles describe the first CTA's half; `rows` and `cols` stay whole.
#pragma once

#include "catalog/group.hpp"

namespace mmagen {

constexpr int tensor_memory_lanes = 128;
constexpr int tensor_memory_columns = 512;

std::vector<Group> tcgen05_groups();
/// Fills in the operands, and says which of their layouts are unconfirmed.
void add_tcgen05_operands(Instruction& instruction);

}  // namespace mmagen
