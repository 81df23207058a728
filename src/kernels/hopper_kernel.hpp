#pragma once

#include "kernels/hopper_constants.hpp"

namespace mmagen::kernels {

/// `name(a_map, b_map, d_map, sizes...[, d, ldd])`, with those of m, n and k that are dynamic.
ir::FunctionRef hopper_kernel(std::string name, const HopperConstants& constants);

}  // namespace mmagen::kernels
