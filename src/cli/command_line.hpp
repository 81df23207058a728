#pragma once

#include "cli/command.hpp"

namespace mmagen::cli {

/// The command that the words name, with its options filled in. Prints help or the version if asked
/// to, and then gives none. Fails on wrong usage.
std::optional<Command> parse_command_line(int argc, const char* const* argv);

}  // namespace mmagen::cli
