// The warps that put each promotion interval's scales into a ring's stages.
#pragma once

#include "kernels/pipeline/ring.hpp"
#include "kernels/pipeline/tile_scheduler.hpp"
#include "plan/parts/stage_scales.hpp"

namespace mmagen::kernels {

/// `produce_scales(thread, ...)`, by the plan's `loading_warps`.
ir::FunctionRef scale_producer(const KernelContext& context, const StageScalesPlan& plan,
                               const TileScheduler& scheduler, const Ring& ring);

}  // namespace mmagen::kernels
