#pragma once

#include "kernels/gemm/stage_ring.hpp"

namespace mmagen::kernels {

/// `consume(warp[, d_map], ...)`, by whole warpgroups.
ir::FunctionRef hopper_consumer(const HopperConstants& c, const StageRing& ring);

}  // namespace mmagen::kernels
