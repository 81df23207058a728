// What each target operation does, for the readers of the IR that run it. The functions in ir/ops/
// give each one's parameters.
#pragma once

#include "ir/operation.hpp"

namespace mmagen::ir {

enum class Meaning : std::uint8_t {
  unspecified,
  hint,  ///< Changes only the speed.

  // Where a thread is. Blocks and grids have one dimension.
  lane_index,
  thread_index,
  block_index,
  block_threads,
  grid_blocks,
  rank_in_cluster,
  unused_index,      ///< 0
  unused_dimension,  ///< 1
  lanes_below,       ///< Adds those of the 32 lanes from `number` on that are below this one.

  // Between threads.
  first_lane_value,
  elect_one,
  sync_warp,
  sync_block,
  sync_cluster,

  // Numbers.
  pack_pair,  ///< To `element`.

  // Shared memory.
  dynamic_shared,  ///< The address of the block's dynamic shared memory.
  shared_address,  ///< The address of a variable in shared memory.
  load_shared,
  store_shared,  ///< `number` bytes from each value.
  store_matrices,
  fence_async_shared,

  // Barriers in shared memory.
  barrier_init,
  fence_barrier_init,
  barrier_wait,
  barrier_arrive,  ///< A second parameter is the rank of another block.
  barrier_expect,

  // Asynchronous copies.
  tma_load,  ///< If `number` is not 0, to the blocks of that mask.
  tma_store,
  wait_for_stores,

  // Products. Each has an `instruction`, as do the two transfers.
  mma,
  wmma_load,  ///< From a matrix in `order`.
  wmma_store,
  wgmma,
  wgmma_fence,
  wgmma_commit,
  wgmma_wait,
  tcgen05_mma,
  tcgen05_commit,

  // Tensor memory.
  tensor_allocate,
  tensor_release,
  tensor_stop_allocating,
  tensor_load,
  tensor_store,
  tensor_fence_before_sync,
  tensor_fence_after_sync,

  // On the host.
  prepare_kernel,
  count_multiprocessors,
  encode_tensor_map,
  launch,
};

constexpr bool is_on_host(Meaning meaning) { return meaning >= Meaning::prepare_kernel; }

}  // namespace mmagen::ir
