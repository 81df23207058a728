// Whole files of CUDA or HIP.
#pragma once

#include <string>
#include <vector>

#include "ir/ir.hpp"

namespace mmagen::cpp {

/// One spec: a module for each target that can serve it or, if none can, a stand-in.
struct SpecModules {
  std::vector<ir::Module> modules;
  bool supported = true;
  bool is_tile = false;
};

/// A header leaves out the kernels that only show an instruction at work, unless `with_probes`.
std::string source_file(const std::vector<SpecModules>& specs, bool with_probes = false);
/// The C declarations of launchers.
std::string decls_file(const std::vector<SpecModules>& specs);

}  // namespace mmagen::cpp
