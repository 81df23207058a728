/* A box takes its rows in turn from the two halves of the matrix, which have `rows` each. The map's
   dimensions are the column, the half, the row in that half, and the batch. */
static bool encode_halves_map(CUtensorMap* map, const void* matrix, int element_bytes, int64_t cols,
                              int64_t rows, int64_t stride, uint32_t box_rows, int64_t batches,
                              int64_t batch_stride, bool is_tf32) {
  enum { no_interleave = 0, swizzle_128_bytes = 3, promote_256_bytes = 3, fill_with_zeros = 0 };
  const int type = is_tf32 ? 11 : element_bytes / 2; /* As in encode_tensor_map. */
  const uint64_t sizes[] = {(uint64_t)cols, 2, (uint64_t)rows, (uint64_t)batches};
  const uint64_t stride_bytes[] = {(uint64_t)(rows * stride * element_bytes),
                                   (uint64_t)(stride * element_bytes),
                                   (uint64_t)(batch_stride * element_bytes)};
  const uint32_t box[] = {(uint32_t)(128 / element_bytes), 2, box_rows, 1}, steps[] = {1, 1, 1, 1};
  const tensor_map_encoder encode = find_encoder();
  (void)&encode_tensor_map; /* The launcher may have no other use for it. */
  return encode && encode(map, type, batches ? 4 : 3, matrix, sizes, stride_bytes, box, steps,
                          no_interleave, swizzle_128_bytes, promote_256_bytes, fill_with_zeros) == 0;
}
