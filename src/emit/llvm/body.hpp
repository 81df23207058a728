#pragma once

#include "emit/llvm/operation.hpp"

namespace mmagen::lowering {

/// Emits a function's body at the builder's position and returns its result, if it has one. Calls
/// are inlined and unrolled loops unrolled here, so immediates and register indices are constants.
LLVMValueRef lower_body(const Context& context, const ir::Function& function, Bindings bindings);

}  // namespace mmagen::lowering
