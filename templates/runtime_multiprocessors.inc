// 0 without a GPU.
static int count_multiprocessors() {
  int device = 0, count = 0;
  const bool known = succeeded(gpuGetDevice(&device)) &&
                     succeeded(gpuDeviceGetAttribute(&count, $attribute, device));
  return known ? count : 0;
}
