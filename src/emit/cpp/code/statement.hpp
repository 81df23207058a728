#pragma once

#include "emit/cpp/code/expression.hpp"
#include "emit/cpp/code/writer.hpp"
#include "ir/ir.hpp"

namespace mmagen::cpp {

/// `unroll_pragmas` is false in code that a host compiler also reads.
void print_block(Writer& out, const ir::Block& block, bool unroll_pragmas,
                 const Spelling& how = {});

}  // namespace mmagen::cpp
