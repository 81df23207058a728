// Programmatic dependent launch: the kernel may start while the one before it still runs.
static cudaError_t launch_early(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                size_t bytes, cudaStream_t stream) {
  cudaLaunchAttribute attribute = {};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {grid, block, bytes, stream, &attribute, 1};
  return cudaLaunchKernelExC(&config, kernel, arguments);
}
