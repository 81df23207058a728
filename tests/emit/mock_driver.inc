// Stands in for libcuda and libamdhip64, and prints what is loaded and launched. MOCK_GPU0 and
// MOCK_GPU1 name the devices: "90" for sm_90, or "gfx942:xnack-".
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <string>

namespace {

struct Kernel {
  std::string image, name;
  int reserved[2];
};
std::list<Kernel> kernels;  // Only loading adds to it, and that must hold a lock.
thread_local int current = -1;
thread_local int capture_mode = 0;
thread_local int last_error = 0;
thread_local const char* manner = "";

const char* gpu(int device) { return std::getenv(device == 0 ? "MOCK_GPU0" : "MOCK_GPU1"); }
bool is_amd() { return gpu(0) != nullptr && gpu(0)[0] == 'g'; }

int load(void** module, const char* image) {
  const char* refused = std::getenv("MOCK_REFUSES");
  if (capture_mode != 2 || (refused != nullptr && std::strcmp(image, refused) == 0)) return 209;
  if (std::getenv("MOCK_QUIET") == nullptr) std::printf("load %.3s on %d\n", image, current);
  *module = const_cast<char*>(image);
  return 0;
}

int find(void** kernel, const char* module, const char* name) {
  *kernel = &kernels.emplace_back(Kernel{module, name, {}});
  return 0;
}

}  // namespace

extern "C" {

void mock_use(int device) { current = device; }
int mock_left_behind() { return last_error + capture_mode; }

int cuInit(unsigned) { return gpu(0) != nullptr && !is_amd() ? 0 : 100; }
int cuCtxGetCurrent(intptr_t* context) { return *context = current + 1, 0; }
int cuCtxSetCurrent(intptr_t context) { return current = int(context - 1), 0; }
int cuCtxGetDevice(int* device) { return *device = current, current < 0 ? 201 : 0; }
int cuDevicePrimaryCtxRetain(intptr_t* context, int device) { return *context = device + 1, 0; }
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int sm = std::atoi(gpu(device));
  if (attribute == 16) return *value = 100 + device, 0;
  return *value = attribute == 75 ? sm / 10 : sm % 10, 0;
}
int cuThreadExchangeStreamCaptureMode(int* mode) { return std::swap(*mode, capture_mode), 0; }
int cuLibraryLoadData(void** library, const char* image, int*, void**, unsigned, int*, void**, unsigned) {
  return load(library, image);
}
int cuLibraryUnload(void*) { return 0; }
int cuLibraryGetKernel(void** kernel, const char* library, const char* name) { return find(kernel, library, name); }
int cuKernelGetFunction(void** function, void* kernel) { return *function = kernel, 0; }
int cuKernelSetAttribute(int attribute, int value, Kernel* kernel, int device) {
  if (attribute != 8 || value > (std::atoi(gpu(device)) == 86 ? 99 : 227) * 1024) return 1;
  return kernel->reserved[device] = value, 0;
}
int cuTensorMapEncodeTiled(uint64_t* map, int, uint32_t, uint64_t address, ...) {
  return *map = address, uintptr_t(map) % 64 == 0 ? 0 : 1;
}
int cuLaunchKernel(Kernel* kernel, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                   int shared_bytes, intptr_t stream, void** arguments, void**) {
  if (!is_amd() && kernel->reserved[current] < shared_bytes) return 1;
  const long first = *static_cast<long*>(arguments[0]);
  if (kernel->name == "toy_kernel") {
    std::printf("%s%s<%u, %u, %d, %ld>(%ld, %g, %ld)\n", manner, kernel->image.c_str(), blocks, threads, shared_bytes,
                stream, first, *static_cast<float*>(arguments[1]), *static_cast<long*>(arguments[2]));
  } else {
    std::printf("%s%s<%u>(%ld)\n", manner, kernel->name.c_str(), blocks, first);
  }
  return 0;
}
struct Config {
  unsigned grid[3], block[3];
  int shared_bytes;
  intptr_t stream;
  const int* attributes;
  unsigned count;
};
int cuLaunchKernelEx(const Config* config, Kernel* kernel, void** arguments, void**) {
  const bool early = config->count == 1 && config->attributes[0] == 6 && config->attributes[2] == 1;
  manner = early ? "early " : "";
  return cuLaunchKernel(kernel, config->grid[0], 1, 1, config->block[0], 1, 1, config->shared_bytes, config->stream,
                        arguments, nullptr);
}

int hipGetDevice(int* device) {
  if (current < 0) current = 0;
  return *device = current, is_amd() ? 0 : last_error = 100;
}
int hipGetLastError() {
  const int error = last_error;
  return last_error = 0, error;
}
int hipDeviceGetAttribute(int* value, int attribute, int device) { return *value = 300 + device, attribute != 63; }
int hipGetDevicePropertiesR0600(char* properties, int device) {
  std::strcpy(properties, "Not a gfx1100");
  std::strcpy(properties + 1160, gpu(device));
  return 0;
}
int hipThreadExchangeStreamCaptureMode(int* mode) { return cuThreadExchangeStreamCaptureMode(mode); }
int hipModuleLoadData(void** module, const char* image) { return last_error = load(module, image); }
int hipModuleUnload(void*) { return 0; }
int hipModuleGetFunction(void** function, const char* module, const char* name) { return find(function, module, name); }
int hipModuleLaunchKernel(Kernel* kernel, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                          int shared_bytes, intptr_t stream, void** arguments, void**) {
  return cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, arguments, nullptr);
}

}
