// The JSON that commands print.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "support/error.hpp"

namespace mmagen::cli {

/// Indented, with a final line break.
std::string json_text(const nlohmann::ordered_json& json);

/// An object in the shape of `check`'s replies, with nulls for the spec and target.
nlohmann::ordered_json refusal_json(const Refusal& why);

/// An array of one such object, for a command that failed as a whole.
std::string failure_reply(const Error& error);

}  // namespace mmagen::cli
