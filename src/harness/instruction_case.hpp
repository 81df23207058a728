#pragma once

#include <map>
#include <vector>

#include "catalog/instruction.hpp"
#include "harness/random.hpp"

namespace mmagen {

/// Seeded integer-valued operands of one instruction, as its kernel takes them, and their product.
struct InstructionCase {
  std::map<Role, std::vector<std::uint8_t>> memory;  ///< D's holds no result yet.
  std::vector<Matrix> expected;                      ///< One for each block.
};

InstructionCase make_case(const Instruction& instruction, Order layout_d, Random& random);

}  // namespace mmagen
