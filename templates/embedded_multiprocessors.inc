/* 0 without a GPU. */
static int mmagen_count_multiprocessors(mmagen_code* code) {
  const int device = code->driver->current_device();
  if (device < 0 || device >= mmagen_most_devices) return 0;
  int* const count = &code->multiprocessors[device];
  if (__atomic_load_n(count, __ATOMIC_RELAXED) == 0)
    __atomic_store_n(count, code->driver->multiprocessors(device), __ATOMIC_RELAXED);
  return __atomic_load_n(count, __ATOMIC_RELAXED);
}
