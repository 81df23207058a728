#pragma once

#include <string>
#include <vector>

#include "ir/ir.hpp"

namespace mmagen::mlir {

/// An `llvm.func` for each module's matrix instruction. The modules are `mma` specs of one target;
/// `llc_steps` are the lines that tell a reader how to compile LLVM IR for it.
std::string source_file(const std::vector<ir::Module>& modules,
                        const std::vector<std::string>& llc_steps);

}  // namespace mmagen::mlir
