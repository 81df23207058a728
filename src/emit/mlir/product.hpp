// A module's matrix operation, with an MLIR value for each of its operands.
#pragma once

#include "emit/mlir/body.hpp"
#include "ir/ir.hpp"

namespace mmagen::mlir {

struct Product {
  ir::FunctionRef function;
  /// By parameter: one value for each register or, on AMD, one vector. The values of an output
  /// only give its types.
  std::map<std::string, Values> operands;
  /// Those that the MLIR function takes, in the order of Role.
  Values arguments;

  [[nodiscard]] const ir::Operation& operation() const;
  [[nodiscard]] const Instruction& instruction() const { return *operation().instruction; }
  /// The arguments of the operation's intrinsic.
  [[nodiscard]] Values intrinsic_arguments() const;
  /// Of an operation that leaves D in registers.
  [[nodiscard]] std::string result_type(Body& body) const;
};

/// What the module's `mma` passes as a constant is one here too, and immediates have their
/// defaults. What it computes from an argument is added to `body`.
Product product_of(const ir::Module& module, Body& body);

}  // namespace mmagen::mlir
