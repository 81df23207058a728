// The thread that issues tcgen05.mma, for its CTA or for a pair.
#pragma once

#include "kernels/pipeline/tensor_ring.hpp"
#include "kernels/pipeline/tile_scheduler.hpp"
#include "plan/parts/mainloop.hpp"

namespace mmagen::kernels {

/// `issue(tensor, ...)`, which takes the address of the allocation in tensor memory.
ir::FunctionRef tcgen05_issuer(const KernelContext& context, const MainloopPlan& plan,
                               const TileScheduler& scheduler, const Tcgen05Rings& rings);

}  // namespace mmagen::kernels
