#pragma once

#include <cstdio>
#include <string_view>

#include "support/text.hpp"

namespace mmagen::cli {

/// To standard error.
inline void say(std::string_view message) {
  std::fputs(formatted("mmagen: {}\n", message).c_str(), stderr);
}
inline void warn(std::string_view message) { say(formatted("warning: {}", message)); }

}  // namespace mmagen::cli
