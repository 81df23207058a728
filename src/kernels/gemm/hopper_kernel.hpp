#pragma once

#include "kernels/gemm/hopper_constants.hpp"

namespace mmagen::kernels {

/// `name(maps of the feeds...[, d_map], ...)`
ir::FunctionRef hopper_kernel(std::string name, const HopperConstants& constants);

}  // namespace mmagen::kernels
