// Through the runtime, so that the program need not link the driver's library.
static tensor_map_encoder find_encoder() {
  static void* const function = [] {
    void* found = nullptr;
    succeeded(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000,
                                               cudaEnableDefault));
    return found;
  }();
  return reinterpret_cast<tensor_map_encoder>(function);
}
