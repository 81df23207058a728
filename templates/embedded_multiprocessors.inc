/* 0 without a GPU. */
static int mmagen_count_multiprocessors(const mmagen_code* code) {
  const int device = code->driver->current_device();
  return device < 0 ? 0 : code->driver->multiprocessors(device);
}
