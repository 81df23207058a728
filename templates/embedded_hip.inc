/* AMD's runtime. A module belongs to the device that was current when it was loaded. */
static struct {
  bool usable;
  int (*hipGetDevice)(int* device);
  int (*hipGetLastError)(void);
  int (*hipDeviceGetAttribute)(int* value, int attribute, int device);
  int (*hipGetDevicePropertiesR0600)(void* properties, int device);
  int (*hipThreadExchangeStreamCaptureMode)(int* mode);
  int (*hipModuleLoadData)(void** module, const void* image);
  int (*hipModuleUnload)(void* module);
  int (*hipModuleGetFunction)(void** function, void* module, const char* name);
  int (*hipModuleLaunchKernel)(void* function, unsigned, unsigned, unsigned, unsigned, unsigned,
                               unsigned, unsigned shared_bytes, void* stream, void** arguments,
                               void** extra);
} mmagen_hip;

static void mmagen_hip_open(void) {
  static const char* const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"};
  void* library = NULL;
  /* The caller's streams belong to the copy that the process has loaded already, if any. */
  for (int i = 0; i < 3 && !library; ++i) library = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
  for (int i = 0; i < 3 && !library; ++i) library = dlopen(names[i], RTLD_NOW);
#define MMAGEN_FIND(name) mmagen_find(library, #name, &mmagen_hip.name)
  mmagen_hip.usable = MMAGEN_FIND(hipGetDevice) && MMAGEN_FIND(hipGetLastError) &&
                      MMAGEN_FIND(hipDeviceGetAttribute) &&
                      MMAGEN_FIND(hipGetDevicePropertiesR0600) &&
                      MMAGEN_FIND(hipThreadExchangeStreamCaptureMode) &&
                      MMAGEN_FIND(hipModuleLoadData) && MMAGEN_FIND(hipModuleUnload) &&
                      MMAGEN_FIND(hipModuleGetFunction) && MMAGEN_FIND(hipModuleLaunchKernel);
#undef MMAGEN_FIND
}

/* A failure is reported as a status, and is not left for the caller's next hipGetLastError(). */
static bool mmagen_hip_succeeded(int error) {
  if (error != 0) mmagen_hip.hipGetLastError();
  return error == 0;
}

static int mmagen_hip_current_device(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int device = 0;
  pthread_once(&once, mmagen_hip_open);
  return mmagen_hip.usable && mmagen_hip_succeeded(mmagen_hip.hipGetDevice(&device)) ? device : -1;
}

static int mmagen_hip_multiprocessors(int device) {
  enum { multiprocessor_count = 63 };
  int count = 0;
  const int error = mmagen_hip.hipDeviceGetAttribute(&count, multiprocessor_count, device);
  return mmagen_hip_succeeded(error) ? count : 0;
}

/* After the product's name, the properties hold one string such as "gfx942:sramecc+:xnack-". */
static bool mmagen_hip_suits(const mmagen_image* image, int device) {
  enum { product_name_bytes = 256 };
  uint64_t properties[512] = {0};
  const char* const text = (const char*)properties;
  const size_t length = strlen(image->gfx);
  if (!mmagen_hip_succeeded(mmagen_hip.hipGetDevicePropertiesR0600(properties, device)))
    return false;
  for (size_t i = product_name_bytes; i + length < sizeof properties; ++i) {
    if (memcmp(text + i, image->gfx, length) == 0)
      return text[i + length] == '\0' || text[i + length] == ':';
  }
  return false;
}

static bool mmagen_hip_load(const mmagen_image* image, int device, const mmagen_kernel* kernels,
                            void** handles) {
  enum { relaxed = 2 };
  int mode = relaxed; /* Loading must not end a capture that is under way. */
  void* module = NULL;
  (void)device;
  mmagen_hip.hipThreadExchangeStreamCaptureMode(&mode);
  int error = mmagen_hip.hipModuleLoadData(&module, image->bytes);
  for (int i = 0; error == 0 && kernels[i].name; ++i)
    error = mmagen_hip.hipModuleGetFunction(&handles[i], module, kernels[i].name);
  if (error != 0 && module) mmagen_hip.hipModuleUnload(module);
  mmagen_hip.hipThreadExchangeStreamCaptureMode(&mode);
  return mmagen_hip_succeeded(error);
}

static bool mmagen_hip_launch(void* handle, const mmagen_kernel* kernel, int ctas, void* stream,
                              void** arguments) {
  return mmagen_hip_succeeded(
      mmagen_hip.hipModuleLaunchKernel(handle, (unsigned)ctas, 1, 1, kernel->threads, 1, 1,
                                       kernel->shared_bytes, stream, arguments, NULL));
}

static const mmagen_driver mmagen_hip_driver = {mmagen_hip_current_device,
                                                mmagen_hip_multiprocessors, mmagen_hip_suits,
                                                mmagen_hip_load, mmagen_hip_launch};
