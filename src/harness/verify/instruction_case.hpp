#pragma once

#include "harness/data/instruction_memory.hpp"
#include "harness/data/random.hpp"

namespace mmagen {

/// Seeded integer-valued operands of one instruction, as its kernel takes them, and their product.
struct InstructionCase {
  InstructionMemory memory;
  std::vector<Matrix> expected;  ///< One for each block.
};

InstructionCase make_case(const Instruction& instruction, Order layout_d, Random& random);

/// Zeroes a random half of every group.
void prune(Matrix& matrix, Sparsity pattern, Random& random, Role role = Role::a);
/// An element of A B + C, summed in f64.
double element_of_product(const Form& form, const Operands& in, int row, int col);

}  // namespace mmagen
