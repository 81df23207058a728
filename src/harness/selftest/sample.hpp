// Picks, from the catalog and the planner, a few kernels of every kind that a target has.
#pragma once

#include "harness/devices.hpp"

namespace mmagen {

/// One row of a self-test.
struct Check {
  std::string name;
  std::string spec;  ///< As JSON, with its target.
  std::vector<std::string> instructions;
  std::vector<std::string> plan;    ///< A gemm's, as `check` prints it.
  std::vector<GemmShape> verified;  ///< Empty unless it is a gemm.
  std::optional<GemmShape> timed;
};

/// Instructions, then tiles, then each GEMM at small and at large M. The same on every run.
std::vector<Check> sample_checks(const Target& target, On on);

}  // namespace mmagen
