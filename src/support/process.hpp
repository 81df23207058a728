#pragma once

#include <optional>
#include <string>
#include <vector>

namespace mmagen {

struct Finished {
  int status = 0;  ///< Negative if the program did not start, crashed or ran out of time.
  std::string output;
  std::string errors;
};

/// Runs `command`, whose first word is a program's path, with no shell in between.
Finished run_program(const std::vector<std::string>& command, const std::string& input = "");

/// The path of the program `name` in `folder`, if it is there.
std::optional<std::string> program_in(const std::string& folder, const std::string& name);

/// The variable's value; empty if it is not set.
std::string environment_variable(const std::string& name);

}  // namespace mmagen
