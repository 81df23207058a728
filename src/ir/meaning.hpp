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
  sync_warps,        ///< (id): `number` warps meet at a named barrier.
  arrive_for_warps,  ///< (id): counts as one of those, and goes on.
  /// The CTA's warps meet. Unlike sync_block, it orders only the accesses that they have waited
  /// for.
  bare_barrier,
  /// (value, lane): the 32 bits of `value` in lane `lane % number` of the caller's own group of
  /// `number` lanes. Every lane of the warp calls it, as it does the next two.
  shuffle,
  shuffle_xor,  ///< (value): that of the lane whose index is the caller's XOR `number`.
  /// (value): lane l holds elements 2 (l % 4) and the next of row l / 4 of an 8 x 8 matrix of
  /// 16-bit elements, the first in its low half. The result is the transpose, held in the same way.
  transpose_matrix,
  trap,  ///< Ends the kernel with a fault.
  /// Until the kernels before this one in its stream have ended. A kernel that has it may be
  /// started while they run.
  wait_for_prior_grids,

  // Numbers. Rounding is to nearest, ties to even; a NaN stays one, with any bits.
  pack_pair,  ///< (low, high): two f32 values rounded to `element`, side by side.
  round_to,   ///< (value): an f32 rounded to `element`, as its bits.
  widen,      ///< (bits): an `element` as an f32.
  bit_cast,   ///< (value): the same bits as the result's type.
  opaque,     ///< (value): itself, through a register of the constraint `number`.
  fma,        ///< (a, b, c): a b + c, rounded once.
  maximum,    ///< (a, b): if one is a NaN, the other. Of two zeros, either.
  minimum,
  exp2,        ///< (x): an f32 within 2 ulp of 2^x. Subnormal inputs and results count as zero.
  reciprocal,  ///< (x): likewise, within 1 ulp of 1 / x.
  reciprocal_root,  ///< (x): likewise, within 2 ulp of 1 / sqrt(x).
  /// (low, high): byte i of the result is the one of these eight that nibble i of `number` names.
  permute_bytes,
  broadcast_half,  ///< (pair): its 16-bit half `number` in both halves.
  mask_and_set,    ///< (word, mask, bits): (word & mask) | bits.
  subtract_pairs,  ///< (a, b): each holds two of `element`, and each half is rounded by itself.
  multiply_pairs,
  fma_pairs,  ///< (a, b, c)

  // Global memory, or any that a pointer reaches. An access is aligned to its whole size.
  load_vector,   ///< (x, ..., memory): adjacent values of `number` bytes each.
  store_vector,  ///< (memory, x, ...)
  load_from_l2,  ///< Like load_vector, but never from a multiprocessor's own cache.
  /// (counter): adds 1 to a u32 and gives its old value. It releases and acquires for the whole
  /// GPU.
  count_in,

  // Shared memory. An access is aligned to its whole size.
  dynamic_shared,      ///< The address of the block's dynamic shared memory.
  shared_address,      ///< The address of a variable in shared memory.
  load_shared,         ///< (address): one value of the result's type.
  load_shared_vector,  ///< (x, ..., address): adjacent values of `number` bytes each.
  store_shared,        ///< (address, x, ...): `number` bytes from each value.
  /// (x, ..., row): an 8 x 8 matrix of 16-bit elements for each value, held as transpose_matrix
  /// says. Lane 8 i + r gives the address of the 16 bytes of row r of matrix i; other lanes' are
  /// ignored. If `order` is col, the registers hold each matrix transposed.
  load_matrices,
  store_matrices,  ///< (row, x, ...): the reverse.
  fence_async_shared,

  // Barriers in shared memory.
  barrier_init,
  fence_barrier_init,
  barrier_wait,
  barrier_poll,    ///< Whether its first phase is over. It orders nothing.
  barrier_arrive,  ///< A second parameter is the rank of another block.
  barrier_expect,

  // Asynchronous copies.
  /// (destination, source[, source_bytes]): `number` bytes from global to shared memory, both
  /// aligned to that. Only `source_bytes` are read, and the rest become zeros.
  copy_async,
  commit_copies,    ///< Makes a group, perhaps empty, of this thread's copies that are in none.
  wait_for_copies,  ///< <pending>: until all but this thread's latest `pending` groups are done.
  /// Each lane arrives at `barrier` once its copies so far are done. It does not wait for them.
  arrive_after_copies,
  /// With `ctas`, to the blocks of that mask. A `rank` names the block of its barrier.
  tma_load,
  tma_prefetch,  ///< Of a box, into L2. It reads nothing that a kernel could see.
  tma_store,
  wait_for_stores,

  // AMD's buffers. A `descriptor` has an address in its first two words and a size in its third.
  /// (words, descriptor, offset): the 16 bytes at that offset, or zeros if it is not below the
  /// size.
  buffer_load,
  /// (destination, descriptor, offset): the same, into LDS at `destination` plus 16 for each lane.
  buffer_load_to_lds,
  wait_for_loads,  ///< <pending>: until all but the wave's latest `pending` such loads are done.
  wait_for_lds,    ///< Until the wave's loads and stores of LDS are done.

  // Products. Each has an `instruction`, as do the two transfers.
  mma,
  wmma_load,  ///< The Role `number`, from a matrix in `order`.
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
  /// (fragment, address): each thread has a lane of its own or, if `number` is not 0, four threads
  /// share `number` bits of each of two lanes.
  tensor_load,
  tensor_store,
  tensor_copy,  ///< (address, source): four columns of `number` lanes, repeated to fill all lanes.
  tensor_fence_before_sync,
  tensor_fence_after_sync,

  // On the host.
  prepare_kernel,
  count_multiprocessors,
  encode_tensor_map,
  encode_unpacking_map,
  encode_halves_map,
  launch,
};

constexpr bool is_on_host(Meaning meaning) {
  return meaning == Meaning::prepare_kernel || meaning == Meaning::count_multiprocessors ||
         meaning == Meaning::encode_tensor_map || meaning == Meaning::encode_unpacking_map ||
         meaning == Meaning::encode_halves_map || meaning == Meaning::launch;
}

}  // namespace mmagen::ir
