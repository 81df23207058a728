// An operation's assembly with its operands numbered, as both C++ and LLVM IR need it.
#pragma once

#include <string>
#include <vector>

#include "ir/ir.hpp"

namespace mmagen::ir {

struct AsmOperand {
  const Variable* parameter = nullptr;  ///< Null for the result.
  int index = 0;                        ///< Within an array, unless it `is_vector`.
  Type type;
  std::string constraint;
  bool read = true;
  bool is_vector = false;  ///< A whole array, in adjacent registers.

  [[nodiscard]] int words() const { return parameter->count * bits_of(type.scalar) / 32; }
};

struct InlineAsm {
  std::vector<std::string> lines;
  std::vector<AsmOperand> outputs;  ///< Numbered first.
  std::vector<AsmOperand> inputs;
};

/// Writes operand i as `marker` and i. A written parameter that the text does not name is still an
/// output: that ties registers to the wait that releases them.
InlineAsm number_operands(const Function& function, char marker);

/// As LLVM IR writes them. The arguments that go with them are the inputs, then each output that
/// is read.
std::string llvm_constraints(const InlineAsm& code, Effects effects);

}  // namespace mmagen::ir
