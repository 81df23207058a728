// Stands in for libcuda, with an sm_80 that computes only mma.sync's f64 product. A kernel hangs,
// crashes the process or faults if its name has the text of MOCK_HANGS, MOCK_CRASHES or MOCK_FAULTS.
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

int sticky_error = 0;

bool is_named_by(const char* variable, const char* kernel) {
  const char* text = std::getenv(variable);
  return text != nullptr && std::strstr(kernel, text) != nullptr;
}

void multiply(double*** arguments) {
  const double *a = *arguments[0], *b = *arguments[1], *c = *arguments[2];
  double* d = *arguments[3];
  for (int i = 0; i < 64; ++i) {
    d[i] = c[i];
    for (int k = 0; k < 4; ++k) d[i] += a[i / 8 * 4 + k] * b[i % 8 * 4 + k];
  }
}

}  // namespace

extern "C" {

int cuInit() { return 0; }
int cuDriverGetVersion(int* version) { return *version = 12080, 0; }
int cuGetErrorName(int, const char** name) { return *name = "CUDA_ERROR_ILLEGAL_ADDRESS", 0; }
int cuDeviceGet(int* device) { return *device = 0, 0; }
int cuDeviceGetName(char* name) { return std::strcpy(name, "Mock A100"), 0; }
int cuDeviceGetAttribute(int* value, int attribute) { return *value = attribute == 16 ? 108 : attribute == 75 ? 8 : 0, 0; }
int cuDevicePrimaryCtxRetain() { return 0; }
int cuDevicePrimaryCtxRelease_v2() { return 0; }
int cuCtxSetCurrent() { return 0; }
int cuStreamCreate() { return 0; }
int cuStreamDestroy_v2() { return 0; }
int cuStreamSynchronize() { return sticky_error; }
int cuModuleLoadData() { return sticky_error; }
int cuModuleUnload() { return 0; }
int cuModuleGetFunction(char** function, void*, const char* name) {
  static char last[256];
  return *function = std::strncpy(last, name, sizeof last - 1), 0;
}
int cuFuncSetAttribute() { return 0; }
int cuMemAlloc_v2(void** memory, size_t bytes) { return *memory = std::calloc(bytes, 1), sticky_error; }
int cuMemFree_v2(void* memory) { return std::free(memory), 0; }
int cuMemcpyHtoD_v2(void* to, const void* from, size_t bytes) { return std::memcpy(to, from, bytes), sticky_error; }
int cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes) { return std::memcpy(to, from, bytes), sticky_error; }
int cuLaunchKernelEx(void*, const char* kernel, double*** arguments) {
  if (is_named_by("MOCK_HANGS", kernel)) {
    std::FILE* file = std::fopen("hung", "w");
    std::fprintf(file, "%d", getpid());
    std::fclose(file);
    sleep(600);
  }
  if (is_named_by("MOCK_CRASHES", kernel)) std::raise(SIGKILL);
  if (is_named_by("MOCK_FAULTS", kernel)) sticky_error = 700;
  if (std::strstr(kernel, "mma_m8n8k4_f64") == kernel) multiply(arguments);
  return 0;
}

}
