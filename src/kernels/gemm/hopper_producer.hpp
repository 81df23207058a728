#pragma once

#include "kernels/gemm/stage_ring.hpp"

namespace mmagen::kernels {

/// `produce(maps of the feeds..., ...)`, by one thread.
ir::FunctionRef hopper_producer(const HopperConstants& c, const StageRing& ring);

}  // namespace mmagen::kernels
