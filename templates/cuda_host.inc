// False without a GPU, and on one for which only the stand-in kernel was compiled.
template <class Kernel>
static bool prepare(Kernel kernel, int block_threads, int bytes) {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, kernel) == cudaSuccess &&
         attributes.maxThreadsPerBlock >= block_threads &&
         cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes) ==
             cudaSuccess;
}

static int count_multiprocessors() {
  int device = 0, count = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device);
  return count;
}

static bool encode_tensor_map(CUtensorMap& map, const void* matrix, int element_bytes, int64_t cols,
                              int64_t rows, int64_t stride, uint32_t box_cols, uint32_t box_rows) {
  // Through the runtime, so that the program need not link the driver's library.
  static const auto encode = [] {
    void* function = nullptr;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault);
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
  }();
  const cuuint64_t sizes[] = {cuuint64_t(cols), cuuint64_t(rows)};
  const cuuint64_t stride_bytes = stride * element_bytes;
  const cuuint32_t box[] = {box_cols, box_rows}, steps[] = {1, 1};
  const auto type =
      element_bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32 : CU_TENSOR_MAP_DATA_TYPE_UINT16;
  return encode && encode(&map, type, 2, const_cast<void*>(matrix), sizes, &stride_bytes, box, steps,
                          CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                          CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                          CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
}

template <class Kernel, class... Arguments>
static bool enqueue(Kernel kernel, int blocks, int block_threads, size_t bytes, void* stream,
                    const Arguments&... arguments) {
  const cudaLaunchConfig_t config{dim3(blocks), dim3(block_threads), bytes,
                                  static_cast<cudaStream_t>(stream), nullptr, 0};
  return cudaLaunchKernelEx(&config, kernel, arguments...) == cudaSuccess;
}
