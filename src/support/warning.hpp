#pragma once

#include <string>
#include <string_view>

namespace mmagen {

/// To standard error.
void warn(std::string_view message);
/// Only the first time. For what any command may meet, on any thread.
void warn_once(const std::string& message);
/// How many the two have given.
int warning_count();

}  // namespace mmagen
