// The producer: one thread that fills a ring by TMA.
#pragma once

#include "kernels/pipeline/ring.hpp"
#include "kernels/pipeline/tile_scheduler.hpp"
#include "kernels/pipeline/work_slots.hpp"
#include "plan/parts/tma_load.hpp"

namespace mmagen::kernels {

/// The name of the kernel's parameter for a load's tensor map.
inline std::string map_name(const TmaLoadPlan& load) { return formatted("{}_map", load.matrix); }

/// `produce(a tensor map for each load, ...)`. Once the previous kernel has ended, it arrives at
/// the mbarrier `started`, if there is one.
ir::FunctionRef tma_producer(const KernelContext& context, const std::vector<TmaLoadPlan>& loads,
                             const TileScheduler& scheduler, const Ring& ring,
                             const ir::Value& started = {},
                             const std::optional<WorkSlots>& slots = {});
/// `prefetch_weights(a tensor map for each load of the weights, ...)`: another thread's work until
/// then, on the first `k_blocks`.
ir::FunctionRef tma_prefetcher(const KernelContext& context, const std::vector<TmaLoadPlan>& loads,
                               const TileScheduler& scheduler, int k_blocks,
                               const ir::Value& started);

}  // namespace mmagen::kernels
