// The current device's SMs or CUs; 0 without a GPU.
static int count_multiprocessors() {
  static thread_local int counts[most_devices];
  int device = 0, uncached = 0;
  if (!succeeded(gpuGetDevice(&device))) return 0;
  int& count = device < most_devices ? counts[device] : uncached;
  if (count == 0) succeeded(gpuDeviceGetAttribute(&count, $attribute, device));
  return count;
}
