#pragma once

#include <vector>

#include "emit/cpp/guard.hpp"
#include "emit/cpp/writer.hpp"

namespace mmagen::cpp {

/// The commands that compile a file for these passes, as comments.
void print_compiler_flags(Writer& out, const std::vector<Pass>& passes);

}  // namespace mmagen::cpp
