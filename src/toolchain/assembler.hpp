// LLVM's AMDGPU assembler, in this process. Its C API has none.
#pragma once

#include <string>

#include "catalog/target.hpp"

namespace mmagen {

/// Assembly for the target's usual wave size to a relocatable object.
std::string assemble_with_llvm(const std::string& assembly, const Target& target);

}  // namespace mmagen
