// Where a thread is, and how threads meet.
#pragma once

#include "ir/builder.hpp"

namespace mmagen::ir::ops {

/// The thread's place among the `lanes` that execute a matrix instruction together, as a u32.
Value lane_id(Vendor vendor, int lanes);

// NVIDIA only; each is a u32.
Value thread_index();
Value block_index();
Value grid_blocks();
Value rank_in_cluster();

/// Lane 0's value, which the compiler then knows to be the same in the whole warp.
Value warp_uniform(const Value& value);
/// True in one lane of the warp.
Value elect_one();

FunctionRef sync_warp();
FunctionRef sync_block();
FunctionRef sync_cluster();

/// Moves registers between warpgroups: each thread of this one ends up with `count`.
FunctionRef give_up_registers(int count);
FunctionRef take_registers(int count);

}  // namespace mmagen::ir::ops
