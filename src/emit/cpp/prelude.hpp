#pragma once

#include <string>
#include <string_view>

namespace mmagen::cpp {

/// The parts of templates/prelude.inc that `code` needs. Each has its own guard, so that files with
/// different parts can be included together.
std::string prelude_for(std::string_view code);

}  // namespace mmagen::cpp
