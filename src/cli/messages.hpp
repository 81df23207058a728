#pragma once

#include <cstdio>
#include <string_view>

#include "support/text.hpp"
#include "support/warning.hpp"

namespace mmagen::cli {

/// To standard error.
inline void say(std::string_view message) {
  std::fputs(formatted("mmagen: {}\n", message).c_str(), stderr);
}

}  // namespace mmagen::cli
