#pragma once

#include <iostream>
#include <string>
#include <vector>

namespace mmagen {

/// A tool's `main`: calls `run` with the words after the program's name, and reports a failure.
inline int run_tool(int argc, char** argv, void (*run)(const std::vector<std::string>&)) try {
  run({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

}  // namespace mmagen
