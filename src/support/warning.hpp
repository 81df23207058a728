#pragma once

#include <string>

namespace mmagen {

/// To standard error, and only the first time. For what any command may meet, on any thread.
void warn_once(const std::string& message);

}  // namespace mmagen
