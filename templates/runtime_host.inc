constexpr int most_devices = 64;  // Those whose answers are remembered.

// A failure is reported as a status, and is not left for the caller's next gpuGetLastError().
static bool succeeded(gpuError_t error) {
  if (error != gpuSuccess) (void)gpuGetLastError();
  return error == gpuSuccess;
}

static bool reserve_shared_memory(const void* kernel, int bytes) {
  return succeeded(gpuFuncSetAttribute(kernel, gpuFuncAttributeMaxDynamicSharedMemorySize, bytes));
}

// False without a GPU, and on one for which only the stand-in kernel was compiled. A thread asks
// the runtime once for each device, which also gives the thread a current context.
template <auto kernel>
static bool prepare(int cta_threads, int bytes) {
  enum Answer : char { unknown, yes, no };
  static thread_local Answer answers[most_devices];
  int device = 0;
  if (!succeeded(gpuGetDevice(&device))) return false;
  Answer uncached = unknown;
  Answer& answer = device < most_devices ? answers[device] : uncached;
  if (answer == unknown) {
    const void* const function = reinterpret_cast<const void*>(kernel);
    gpuFuncAttributes attributes;
    if (!succeeded(gpuFuncGetAttributes(&attributes, function))) return false;
    const bool is_stand_in = attributes.maxThreadsPerBlock < cta_threads;
    if (!is_stand_in && !reserve_shared_memory(function, bytes)) return false;
    answer = is_stand_in ? no : yes;
  }
  return answer == yes;
}

using launch_function = gpuError_t(const void*, dim3, dim3, void**, size_t, gpuStream_t);

template <launch_function* launch = gpuLaunchKernel, class... Parameters>
static bool enqueue(void (*kernel)(Parameters...), int ctas, int cta_threads, int bytes,
                    void* stream, const std::remove_cv_t<Parameters>&... arguments) {
  const void* const function = reinterpret_cast<const void*>(kernel);
  const void* addresses[] = {&arguments..., nullptr};
  const auto start = [&] {
    return succeeded(launch(function, dim3(unsigned(ctas)), dim3(unsigned(cta_threads)),
                            const_cast<void**>(addresses), size_t(bytes),
                            static_cast<gpuStream_t>(stream)));
  };
  // A device that was reset, or a second context on it, lacks what prepare() reserved.
  return start() || (reserve_shared_memory(function, bytes) && start());
}
