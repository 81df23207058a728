// The IR as LLVM bitcode. This folder uses LLVM's C API, whose headers compile in a moment.
#pragma once

#include <string>
#include <vector>

#include "ir/ir.hpp"

namespace mmagen::lowering {

enum class Defines : std::uint8_t {
  kernels,
  functions_too,  ///< Those of a header, for other code to call.
};

/// Modules for one target, with every call inlined and nothing optimised.
std::string bitcode_for(const std::vector<ir::Module>& modules, Defines defines);

}  // namespace mmagen::lowering
