// From an instruction's logical operands to the memory of its kernel, and back.
#pragma once

#include <map>
#include <vector>

#include "catalog/instruction.hpp"
#include "runtime/device.hpp"

namespace mmagen {

/// The inputs of one block: A with its zeros, B, C and any scales.
using Operands = std::map<Role, Matrix>;
/// What each parameter of the kernel points to: one block after another. D's holds no result.
using InstructionMemory = std::map<Role, std::vector<std::uint8_t>>;

/// With every code 0, and in the orders that the kernel reads.
Operands blank_operands(const Instruction& instruction, Order layout_d);

/// Compresses a sparse A, and refuses one with too many non-zeros.
void append_block(InstructionMemory& memory, const Form& form, Operands operands);

/// Launches the module's kernel for each product in `memory`, and returns the D of every block.
std::vector<Matrix> run_products(const Form& form, Order layout_d, const ir::Module& module,
                                 const InstructionMemory& memory, Device& device);

}  // namespace mmagen
