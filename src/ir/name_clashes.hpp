#pragma once

#include "ir/ir.hpp"

namespace mmagen::ir {

/// Source has one definition for each name, where LLVM and the simulator follow references. So it
/// is a bug if `roots` reach two different functions, or constants, of one name.
void require_distinct_names(const std::vector<FunctionRef>& roots);

}  // namespace mmagen::ir
