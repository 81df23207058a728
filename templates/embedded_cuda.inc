/* CUlaunchAttribute and CUlaunchConfig. */
typedef struct mmagen_cuda_option {
  uint64_t id, value[8];
} mmagen_cuda_option;

typedef struct mmagen_cuda_config {
  unsigned grid[3], block[3], shared_bytes;
  void* stream;
  const mmagen_cuda_option* options;
  unsigned option_count;
} mmagen_cuda_config;

/* NVIDIA's driver. A library's kernels belong to no context, so they outlive a device's reset. */
static struct {
  void* library; /* Null unless it is usable. */
  int (*cuInit)(unsigned flags);
  int (*cuCtxGetCurrent)(void** context);
  int (*cuCtxSetCurrent)(void* context);
  int (*cuCtxGetDevice)(int* device);
  int (*cuDevicePrimaryCtxRetain)(void** context, int device);
  int (*cuDeviceGetAttribute)(int* value, int attribute, int device);
  int (*cuThreadExchangeStreamCaptureMode)(int* mode);
  int (*cuLibraryLoadData)(void** library, const void* image, int*, void**, unsigned, int*, void**,
                           unsigned);
  int (*cuLibraryUnload)(void* library);
  int (*cuLibraryGetKernel)(void** kernel, void* library, const char* name);
  int (*cuKernelGetFunction)(void** function, void* kernel);
  int (*cuKernelSetAttribute)(int attribute, int value, void* kernel, int device);
  int (*cuLaunchKernelEx)(const mmagen_cuda_config*, void* kernel, void** arguments, void** extra);
} mmagen_cuda;

static void mmagen_cuda_open(void) {
  void* const library = dlopen("libcuda.so.1", RTLD_NOW);
#define MMAGEN_FIND(name) mmagen_find(library, #name, &mmagen_cuda.name)
  if (MMAGEN_FIND(cuInit) && MMAGEN_FIND(cuCtxGetCurrent) && MMAGEN_FIND(cuCtxSetCurrent) &&
      MMAGEN_FIND(cuCtxGetDevice) && MMAGEN_FIND(cuDevicePrimaryCtxRetain) &&
      MMAGEN_FIND(cuDeviceGetAttribute) && MMAGEN_FIND(cuThreadExchangeStreamCaptureMode) &&
      MMAGEN_FIND(cuLibraryLoadData) && MMAGEN_FIND(cuLibraryUnload) &&
      MMAGEN_FIND(cuLibraryGetKernel) && MMAGEN_FIND(cuKernelGetFunction) &&
      MMAGEN_FIND(cuKernelSetAttribute) && MMAGEN_FIND(cuLaunchKernelEx) &&
      mmagen_cuda.cuInit(0) == 0)
    mmagen_cuda.library = library;
#undef MMAGEN_FIND
}

/* A thread without a context gets the primary one of device 0, as it would from CUDA's runtime. */
static int mmagen_cuda_current_device(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  void* context = NULL;
  int device = 0;
  pthread_once(&once, mmagen_cuda_open);
  if (!mmagen_cuda.library) return -1;
  if (mmagen_cuda.cuCtxGetDevice(&device) == 0) return device;
  if (mmagen_cuda.cuCtxGetCurrent(&context) != 0) return -1;
  if (!context && (mmagen_cuda.cuDevicePrimaryCtxRetain(&context, 0) != 0 ||
                   mmagen_cuda.cuCtxSetCurrent(context) != 0))
    return -1;
  return mmagen_cuda.cuCtxGetDevice(&device) == 0 ? device : -1;
}

static int mmagen_cuda_attribute(int attribute, int device) {
  int value = 0;
  return mmagen_cuda.cuDeviceGetAttribute(&value, attribute, device) == 0 ? value : 0;
}

static int mmagen_cuda_multiprocessors(int device) {
  enum { multiprocessor_count = 16 };
  return mmagen_cuda_attribute(multiprocessor_count, device);
}

static bool mmagen_cuda_suits(const mmagen_image* image, int device) {
  enum { capability_major = 75, capability_minor = 76 };
  const int sm = 10 * mmagen_cuda_attribute(capability_major, device) +
                 mmagen_cuda_attribute(capability_minor, device);
  return sm >= image->first_sm && sm <= image->last_sm;
}

static bool mmagen_cuda_load(const mmagen_image* image, int device, const mmagen_kernel* kernels,
                             void** handles) {
  enum { relaxed = 2, max_dynamic_shared_bytes = 8 };
  int mode = relaxed; /* Loading must not end a capture that is under way. */
  void *library = NULL, *function = NULL;
  mmagen_cuda.cuThreadExchangeStreamCaptureMode(&mode);
  bool loaded =
      mmagen_cuda.cuLibraryLoadData(&library, image->bytes, NULL, NULL, 0, NULL, NULL, 0) == 0;
  for (int i = 0; loaded && kernels[i].name; ++i) {
    /* The driver loads lazily: only asking for the function shows that it can. */
    loaded = mmagen_cuda.cuLibraryGetKernel(&handles[i], library, kernels[i].name) == 0 &&
             mmagen_cuda.cuKernelGetFunction(&function, handles[i]) == 0 &&
             mmagen_cuda.cuKernelSetAttribute(max_dynamic_shared_bytes, (int)kernels[i].shared_bytes,
                                              handles[i], device) == 0;
  }
  if (!loaded && library) mmagen_cuda.cuLibraryUnload(library);
  mmagen_cuda.cuThreadExchangeStreamCaptureMode(&mode);
  return loaded;
}

static bool mmagen_cuda_launch(void* handle, const mmagen_kernel* kernel, int ctas, void* stream,
                               void** arguments) {
  enum { programmatic_stream_serialization = 6 };
  const mmagen_cuda_option early = {programmatic_stream_serialization, {1}};
  const mmagen_cuda_config config = {{(unsigned)ctas, 1, 1}, {kernel->threads, 1, 1},
                                     kernel->shared_bytes, stream, &early, kernel->starts_early};
  return mmagen_cuda.cuLaunchKernelEx(&config, handle, arguments, NULL) == 0;
}

static const mmagen_driver mmagen_cuda_driver = {mmagen_cuda_current_device,
                                                 mmagen_cuda_multiprocessors, mmagen_cuda_suits,
                                                 mmagen_cuda_load, mmagen_cuda_launch};
