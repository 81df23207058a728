#pragma once

#include <map>

#include "emit/llvm/context.hpp"

namespace mmagen::lowering {

/// A variable's value or, if it is an array or can be written, its address.
using Bindings = std::map<const ir::Variable*, LLVMValueRef>;

inline bool lives_in_memory(const ir::Variable& variable) {
  return variable.count > 0 || variable.is_written() || variable.storage == ir::Storage::shared;
}

/// Calls an operation's intrinsic or inline asm. Null if the operation has no result.
LLVMValueRef lower_operation(const Context& context, const ir::Function& function,
                             const Bindings& bindings);

}  // namespace mmagen::lowering
