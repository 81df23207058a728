// NVIDIA's shared memory: stores, barriers in it, and TMA's copies to and from it.
#pragma once

#include "ir/builder.hpp"

namespace mmagen::ir::ops {

/// Aligned to SharedTile::alignment.
Value dynamic_shared();
Value shared_address(const Value& array);

Value load_shared(Scalar type, const Value& address);
/// (address, value...) for `count` adjacent values.
FunctionRef store_shared(Scalar type, int count = 1);
/// (address, r0, r1, r2, r3): four 8 x 8 matrices of 16-bit elements; each lane names one row.
FunctionRef store_matrices();
/// Two f32 values rounded to `type`, f16 or bf16, in one register.
Value pack_pair(Element type, const Value& low, const Value& high);
/// Makes this thread's stores visible to TMA and the tensor cores.
FunctionRef fence_async_shared();

FunctionRef barrier_init();        ///< (barrier, arrivals)
FunctionRef fence_barrier_init();  ///< Before a cluster's blocks use each other's barriers.
FunctionRef barrier_wait();        ///< (barrier, parity)
FunctionRef barrier_arrive();      ///< (barrier)
FunctionRef barrier_arrive_in();   ///< (barrier, rank): the same barrier of that block.
FunctionRef barrier_expect();      ///< (barrier, bytes): also arrives.

FunctionRef tma_prefetch_map();  ///< (map)
FunctionRef tma_load();          ///< (destination, map, col, row, barrier)
FunctionRef tma_multicast(int cluster);
FunctionRef tma_store();        ///< (map, col, row, source): one committed group.
FunctionRef wait_for_stores();  ///< <pending>: until all but so many have read their source.

}  // namespace mmagen::ir::ops
