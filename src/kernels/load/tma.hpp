// The producer: one thread that fills a ring by TMA.
#pragma once

#include "kernels/pipeline/ring.hpp"
#include "kernels/pipeline/tile_scheduler.hpp"
#include "plan/parts/tma_load.hpp"

namespace mmagen::kernels {

/// The name of the kernel's parameter for a load's tensor map.
inline std::string map_name(const TmaLoadPlan& load) { return formatted("{}_map", load.matrix); }

/// `produce(a tensor map for each load, ...)`
ir::FunctionRef tma_producer(const KernelContext& context, const std::vector<TmaLoadPlan>& loads,
                             const TileScheduler& scheduler, const Ring& ring);

}  // namespace mmagen::kernels
