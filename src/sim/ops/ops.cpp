#include "sim/ops/ops.hpp"

namespace mmagen::sim::ops {

void run(const Call& call) {
  using enum ir::Meaning;
  switch (call.operation.meaning) {
    case unspecified:
    case hint: return;
    case lane_index:
    case thread_index:
    case block_index:
    case block_threads:
    case grid_blocks:
    case rank_in_cluster:
    case unused_index:
    case unused_dimension:
    case lanes_below: return locate_thread(call);
    case first_lane_value:
    case elect_one:
    case sync_warp:
    case sync_block:
    case sync_cluster:
    case sync_warps:
    case arrive_for_warps:
    case bare_barrier:
    case shuffle:
    case shuffle_xor:
    case transpose_matrix:
    case trap:
    case wait_for_prior_grids: return meet_threads(call);
    case pack_pair:
    case round_to:
    case widen:
    case bit_cast:
    case opaque:
    case fma:
    case maximum:
    case minimum:
    case exp2:
    case reciprocal:
    case reciprocal_root:
    case permute_bytes:
    case broadcast_half:
    case mask_and_set:
    case subtract_pairs:
    case fma_pairs:
    case multiply_pairs: return compute_number(call);
    case load_vector:
    case store_vector:
    case load_from_l2:
    case count_in:
    case dynamic_shared:
    case shared_address:
    case load_shared:
    case load_shared_vector:
    case store_shared:
    case load_matrices:
    case store_matrices:
    case fence_async_shared: return access_memory(call);
    case barrier_init:
    case fence_barrier_init:
    case barrier_wait:
    case barrier_poll:
    case barrier_arrive:
    case barrier_expect: return use_barrier(call);
    case copy_async:
    case commit_copies:
    case wait_for_copies:
    case arrive_after_copies:
    case tma_load:
    case tma_prefetch:
    case tma_store:
    case wait_for_stores: return copy_asynchronously(call);
    case buffer_load:
    case buffer_load_to_lds:
    case wait_for_loads:
    case wait_for_lds: return use_buffers(call);
    case mma:
    case wmma_load:
    case wmma_store:
    case wgmma:
    case wgmma_fence:
    case wgmma_commit:
    case wgmma_wait:
    case tcgen05_mma:
    case tcgen05_commit: return multiply_matrices(call);
    case tensor_allocate:
    case tensor_release:
    case tensor_stop_allocating:
    case tensor_load:
    case tensor_store:
    case tensor_copy:
    case tensor_fence_before_sync:
    case tensor_fence_after_sync: return use_tensor_memory(call);
    // The interpreter runs these on the host.
    case prepare_kernel:
    case count_multiprocessors:
    case encode_tensor_map:
    case encode_unpacking_map:
    case encode_halves_map:
    case launch: unknown(call);
  }
}

void unknown(const Call& call) {
  fail(Exit::bug, "the simulator lacks meaning {}", static_cast<int>(call.operation.meaning));
}

}  // namespace mmagen::sim::ops
