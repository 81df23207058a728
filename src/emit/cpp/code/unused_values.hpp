#pragma once

#include "ir/ir.hpp"

namespace mmagen::cpp {

/// The function without the variables that nothing reads, of which compilers warn. So a kernel may
/// name a value that only some of its plans need. Calls that have effects stay.
ir::Function without_unused_values(ir::Function function);

}  // namespace mmagen::cpp
