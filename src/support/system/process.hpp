#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace mmagen {

struct Finished {
  int status = 0;  ///< Minus the signal, if one ended it; 127 if it did not start.
  std::string output;
  std::string errors;
  bool ran_out_of_time = false;
};

struct Surroundings {
  /// Its working folder and its TMPDIR; by default, this program's.
  std::string folder;
  std::chrono::seconds time_limit{900};
};

/// Runs `command`, whose first word is a program's path, with no shell in between. Whatever it
/// starts ends with it.
Finished run_program(const std::vector<std::string>& command, const std::string& input = "",
                     const Surroundings& surroundings = {});

/// The absolute path of the program `name` in `folder`, if it is there.
std::optional<std::string> program_in(const std::string& folder, const std::string& name);

/// The variable's value; empty if it is not set.
std::string environment_variable(const std::string& name);

}  // namespace mmagen
