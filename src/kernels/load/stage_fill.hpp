// Warps that fill the parts of tcgen05's stages that TMA cannot address.
#pragma once

#include "kernels/pipeline/ring.hpp"
#include "kernels/pipeline/tile_scheduler.hpp"
#include "plan/parts/tcgen05/stage.hpp"

namespace mmagen::kernels {

/// `fill(thread, ...)`, by all the plan's warps.
ir::FunctionRef stage_filler(KernelContext& context, const FillPlan& plan,
                             const TileScheduler& scheduler, const Ring& ring);

}  // namespace mmagen::kernels
