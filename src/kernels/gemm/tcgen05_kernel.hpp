// The warp-specialised kernel on tcgen05: its rings, its tensor memory, and the roles around them.
#pragma once

#include <string>

#include "kernels/gemm/kernel_parts.hpp"

namespace mmagen::kernels {

/// Its first parameters are the tensor maps that `encode_tensor_maps` makes.
ir::FunctionRef tcgen05_kernel(const std::string& symbol, KernelParts& parts);

}  // namespace mmagen::kernels
