#pragma once

#include <vector>

#include "emit/cpp/code/writer.hpp"
#include "emit/cpp/guard.hpp"

namespace mmagen::cpp {

/// The commands that compile a file for these passes, as comments.
void print_compiler_flags(Writer& out, const std::vector<Pass>& passes);

}  // namespace mmagen::cpp
