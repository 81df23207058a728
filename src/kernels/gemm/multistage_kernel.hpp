// The multistage kernel: every warp both copies and multiplies. Copies run whole k-blocks ahead of
// the products, and the loads of fragments one k-step, so a k-block's one barrier comes before its
// last k-step.
#pragma once

#include "kernels/gemm/kernel_parts.hpp"

namespace mmagen::kernels {

ir::FunctionRef multistage_kernel(const std::string& symbol, KernelParts& parts);

}  // namespace mmagen::kernels
