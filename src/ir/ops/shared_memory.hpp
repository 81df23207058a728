// NVIDIA's shared memory: barriers in it, and TMA's copies to and from it.
#pragma once

#include "ir/ops/memory.hpp"

namespace mmagen::ir::ops {

/// Makes this thread's stores visible to TMA and the tensor cores.
FunctionRef fence_async_shared();

FunctionRef barrier_init();        ///< (barrier, arrivals)
FunctionRef fence_barrier_init();  ///< Before a cluster's blocks use each other's barriers.
FunctionRef barrier_wait();        ///< (barrier, parity)
FunctionRef barrier_arrive();      ///< (barrier)
FunctionRef barrier_arrive_in();   ///< (barrier, rank): the same barrier of that block.
FunctionRef barrier_expect();      ///< (barrier, bytes): also arrives.

FunctionRef tma_prefetch_map();      ///< (map)
FunctionRef tma_load(bool batched);  ///< (destination, map, col, row[, batch], barrier)
FunctionRef tma_multicast(int cluster, bool batched);
FunctionRef tma_store(bool batched);  ///< (map, col, row[, batch], source): one committed group.
FunctionRef wait_for_stores();        ///< <pending>: until all but so many have read their source.

}  // namespace mmagen::ir::ops
