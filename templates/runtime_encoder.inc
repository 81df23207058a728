// Through the runtime, so that the program need not link the driver's library.
static tensor_map_encoder find_encoder() {
  static void* const function = [] {
    void* found = nullptr;
#if CUDART_VERSION >= 13000
    succeeded(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000,
                                               cudaEnableDefault));
#else  // The other is in no runtime before 12.5, and a program may run with an older one.
    succeeded(cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &found, cudaEnableDefault));
#endif
    return found;
  }();
  return reinterpret_cast<tensor_map_encoder>(function);
}
