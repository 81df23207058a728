static tensor_map_encoder mmagen_encoder;

static void mmagen_find_encoder(void) {
  mmagen_find(mmagen_cuda.library, "cuTensorMapEncodeTiled", &mmagen_encoder);
}

static tensor_map_encoder find_encoder(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (mmagen_cuda_current_device() < 0) return NULL;
  pthread_once(&once, mmagen_find_encoder);
  return mmagen_encoder;
}
