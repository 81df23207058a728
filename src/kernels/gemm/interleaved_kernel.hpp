// Composes the kernel of an InterleavedPipeline.
#pragma once

#include "kernels/gemm/kernel_parts.hpp"

namespace mmagen::kernels {

ir::FunctionRef interleaved_kernel(const std::string& symbol, KernelParts& parts);

}  // namespace mmagen::kernels
