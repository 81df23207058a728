#pragma once

#include "emit/cpp/code/writer.hpp"
#include "ir/ir.hpp"

namespace mmagen::cpp {

/// The body of the function that wraps a target operation.
void print_operation_body(Writer& out, const ir::Function& function);

}  // namespace mmagen::cpp
