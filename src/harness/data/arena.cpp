#include "harness/data/arena.hpp"

#include "gpu/small_kernel.hpp"
#include "support/error.hpp"

namespace mmagen {

GpuArena::GpuArena(Separation separation)
    : separator_(separation == Separation::none ? Turn() : small_kernel(gpu_)) {}

std::size_t GpuArena::free_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  cuda::call("cuMemGetInfo_v2", &free, &total);
  return free;
}

void GpuArena::copy(DeviceAddress destination, DeviceAddress source, std::size_t bytes) {
  cuda::call("cuMemcpyDtoDAsync_v2", destination, source, bytes, gpu_.stream());
}

void GpuArena::fill(DeviceAddress destination, std::uint8_t value, std::size_t bytes) {
  cuda::call("cuMemsetD8Async", destination, value, bytes, gpu_.stream());
}

std::function<void()> GpuArena::load(const std::string& binary) {
  return [this, module = gpu_.module_of(binary)] { gpu_.use(module); };
}

std::vector<double> GpuArena::time(const std::vector<Turn>& turns,
                                   const std::vector<std::size_t>& order) {
  return time_graphs(gpu_.stream(), turns, order);
}

std::vector<Contestant> GpuArena::peers(const GemmProblem& problem) {
  if (problem.sparse) {
    if (!cusparselt_) cusparselt_ = std::make_unique<Cusparselt>(gpu_, gpu_.stream());
    return cusparselt_->contestants(problem);
  }
  if (!cublas_) cublas_ = std::make_unique<Cublas>(gpu_, gpu_.stream());
  return cublas_->contestants(problem);
}

void GpuArena::require_alive() {
  if (cuda::driver().call("cuStreamSynchronize", gpu_.stream()) != 0)
    fail(Exit::wrong_result, "not run: the GPU takes no more work after a kernel's fault");
}

}  // namespace mmagen
