// The warp-specialised kernel: a ring, and the roles around it.
#pragma once

#include "kernels/gemm/kernel_parts.hpp"

namespace mmagen::kernels {

/// Its first parameters are tensor maps.
ir::FunctionRef specialised_kernel(const std::string& symbol, KernelParts& parts);
/// Makes those maps in the host function `b`, which returns a status if that fails.
std::vector<ir::Value> encode_tensor_maps(Scope& b, const KernelPlan& plan);

}  // namespace mmagen::kernels
