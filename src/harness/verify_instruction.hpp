#pragma once

#include "plan/resolve.hpp"
#include "runtime/device.hpp"

namespace mmagen {

/// Runs an `mma` module's kernel on integer-valued data, and fails unless the product is exact.
std::string verify_instruction(const Resolution& resolution, const ir::Module& module,
                               Device& device);

}  // namespace mmagen
