#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace mmagen {

/// Parses JSON, with comments and a byte-order mark allowed. Refuses a syntax error with its line,
/// a duplicate key, and nesting deeper than any spec needs.
nlohmann::json parse_json(std::string_view text);

}  // namespace mmagen
