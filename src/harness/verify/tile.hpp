#pragma once

#include "plan/resolve.hpp"
#include "runtime/device.hpp"

namespace mmagen {

/// Runs an `mma` or `tile` module's product, then each of a tile's operations, and fails on the
/// first that is wrong. The simulator also fails a swizzled tile on a bank conflict.
std::string verify_fragments(const Resolution& resolution, const ir::Module& module,
                             Device& device);

}  // namespace mmagen
