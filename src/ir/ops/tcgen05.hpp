// Blackwell's tensor memory and the product that works on it. An address there is a u32, with the
// lane in its upper half and the column in its lower.
#pragma once

#include "ir/builder.hpp"

namespace mmagen::ir::ops {

/// (d, a, b, descriptor, accumulate[, metadata][, scale_a, scale_b]). An operand in shared memory
/// is a descriptor, any other an address.
FunctionRef tcgen05_mma(const Instruction& instruction);
/// (barrier) or, for a pair of CTAs, (barrier, mask).
FunctionRef tcgen05_commit(int cta_group);

/// <columns>(slot) and <columns>(address); `columns` is the template argument's default.
FunctionRef tensor_allocate(int cta_group, const Value& columns);
FunctionRef tensor_release(int cta_group, const Value& columns);
FunctionRef tensor_allocated();  ///< (slot): the address that an allocation left there.
FunctionRef tensor_stop_allocating(int cta_group);

/// (fragment, address): a column for each register, in the 32 lanes from the address's.
FunctionRef tensor_load(const FragmentRef& type);
FunctionRef tensor_store(const FragmentRef& type);
/// (fragment, address): 16 lanes of `columns` columns, in the lane map of a warp's part of wgmma's
/// accumulator.
FunctionRef tensor_load_accumulator(Scalar type, int columns);
/// The same the other way, in the lane map of mma.m16n8k16's A.
FunctionRef tensor_store_operand(int columns);

/// (address, source): tcgen05.cp of 32 or 128 `lanes` of 16 bytes, from the tile that `source`
/// describes. Each warp gets a copy of 32. It runs in order with the thread's products.
FunctionRef tensor_copy(int cta_group, int lanes);

FunctionRef tensor_fence_before_sync();
FunctionRef tensor_fence_after_sync();

}  // namespace mmagen::ir::ops
