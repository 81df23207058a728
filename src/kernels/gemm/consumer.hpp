// The consumer role of a warp-specialised kernel: a main loop and an epilogue, for each piece of
// work.
#pragma once

#include "kernels/gemm/kernel_parts.hpp"
#include "kernels/pipeline/ring.hpp"

namespace mmagen::kernels {

/// `consume(warp[, d_map], ...)`, by whole warpgroups.
ir::FunctionRef consumer(KernelParts& parts, const Ring& ring);

}  // namespace mmagen::kernels
