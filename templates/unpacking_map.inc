/* For elements of 4 or 6 bits. A load puts each 16 of them at the start of 16 bytes. */
static bool encode_unpacking_map(CUtensorMap* map, const void* matrix, int bits, int64_t cols,
                                 int64_t rows, int64_t stride, uint32_t box_rows, int64_t batches,
                                 int64_t batch_stride) {
  enum { no_interleave = 0, swizzle_128_bytes = 3, promote_256_bytes = 3, fill_with_zeros = 0 };
  /* CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B or 16U6_ALIGN16B. */
  const int type = bits == 4 ? 14 : 15;
  const uint64_t sizes[] = {(uint64_t)cols, (uint64_t)rows, (uint64_t)batches};
  const uint64_t stride_bytes[] = {(uint64_t)(stride * bits / 8),
                                   (uint64_t)(batch_stride * bits / 8)};
  const uint32_t box[] = {128, box_rows, 1}, steps[] = {1, 1, 1};
  const tensor_map_encoder encode = find_encoder();
  (void)&encode_tensor_map; /* The launcher may have no other use for it. */
  return encode && encode(map, type, batches ? 3 : 2, matrix, sizes, stride_bytes, box, steps,
                          no_interleave, swizzle_128_bytes, promote_256_bytes, fill_with_zeros) == 0;
}
