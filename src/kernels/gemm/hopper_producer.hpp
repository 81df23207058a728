#pragma once

#include "kernels/gemm/stage_ring.hpp"

namespace mmagen::kernels {

/// `produce(a_map, b_map, ...)`, by one thread.
ir::FunctionRef hopper_producer(const HopperConstants& c, const StageRing& ring);

}  // namespace mmagen::kernels
