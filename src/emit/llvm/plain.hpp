#pragma once

#include "emit/llvm/operation.hpp"

namespace mmagen::lowering {

/// An operation that has neither an intrinsic nor asm, in LLVM's own instructions.
LLVMValueRef lower_plainly(const Context& context, const ir::Function& function,
                           const Bindings& bindings);

}  // namespace mmagen::lowering
