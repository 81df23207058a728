#include <fmt/format.h>

#include "support/text.hpp"

std::string mmagen::detail::format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}
