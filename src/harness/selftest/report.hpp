// What a self-test found, for an issue.
#pragma once

#include "harness/selftest/outcome.hpp"

namespace mmagen {

/// What the checks run on. In the simulator, only the target is known.
struct Testbed {
  const Target* target = nullptr;
  std::string gpu;
  int multiprocessors = 0;
  std::string driver;       ///< Such as 580.65.06; empty if the system does not say.
  std::string driver_cuda;  ///< The CUDA release that the driver is for.
  std::string hip;          ///< The release of HIP's runtime.
  std::string toolkit;      ///< The release of the first ptxas that can build for the GPU.
};

/// The first GPU of `target`'s vendor, or else the machine's with its own target. Fails unless code
/// for that can be built and run. It keeps no context, so that a GPU in exclusive mode is free for
/// the checks.
Testbed gpu_testbed(const Target* target, Route route);

struct SelftestReport {
  Testbed testbed;
  Route route = Route::llvm;
  std::vector<Check> checks;
  std::vector<Outcome> outcomes;  ///< One for each check.

  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string line_for(std::size_t row) const;
  /// Such as "120 ok, 2 timeout".
  [[nodiscard]] std::string summary() const;
  [[nodiscard]] Exit status() const;
};

}  // namespace mmagen
