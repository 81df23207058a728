// Launchers as plain C, with their compiled kernels.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "emit/cpp/source.hpp"

namespace mmagen::cpp {

struct Images {
  std::string binary;  ///< A cubin or a code object.
  std::string ptx;     ///< Empty unless later GPUs can run it.
};

/// `images` has an entry for each module of `specs` that has kernels.
std::string embedded_file(const std::vector<SpecModules>& specs,
                          const std::map<const ir::Module*, Images>& images);

}  // namespace mmagen::cpp
