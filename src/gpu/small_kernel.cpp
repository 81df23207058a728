#include "gpu/small_kernel.hpp"

namespace mmagen {

Turn small_kernel(CudaDevice& gpu) {
  const cuda::Owned module = gpu.module_of(R"(
.version 6.0
.target sm_70
.address_size 64
.entry small_kernel() { ret; }
)");
  cuda::Handle function = nullptr;
  cuda::call("cuModuleGetFunction", &function, module.get(), "small_kernel");
  return [module, function, stream = gpu.stream()] {
    void** const none = nullptr;
    cuda::call("cuLaunchKernel", function, 1U, 1U, 1U, 32U, 1U, 1U, 0U, stream, none, none);
  };
}

}  // namespace mmagen
