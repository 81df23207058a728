// The IR as LLVM bitcode. This folder uses LLVM's C API, whose headers compile in a moment.
#pragma once

#include <string>
#include <vector>

#include "ir/ir.hpp"

namespace mmagen::lowering {

/// The kernels of modules for one target, with every call inlined and nothing optimised.
/// The functions of the modules named in `libraries` are defined too, for other code to call.
std::string bitcode_for(const std::vector<ir::Module>& modules,
                        const std::vector<std::string>& libraries);

}  // namespace mmagen::lowering
