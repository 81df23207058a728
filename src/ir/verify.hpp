#pragma once

#include "ir/ir.hpp"

namespace mmagen::ir {

/// Checks what the builder's types cannot: scopes and names, that only variables are assigned, that
/// register indices and immediates are constant, and that host and device code stay apart.
void verify(const Function& function);
void verify(const Module& module);

}  // namespace mmagen::ir
