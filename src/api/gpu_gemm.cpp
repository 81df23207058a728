#include "api/gpu_gemm.hpp"

#include "gpu/scopes.hpp"
#include "support/error.hpp"

namespace mmagen::api {

void PreparedGpu::load_all(const ir::Module& module, const std::string& image) {
  load(image);
  for (const ir::FunctionRef& kernel : module.kernels) {
    if (CudaDevice::prepare(*kernel)) kernels_[kernel.get()] = launchable(*kernel);
  }
}

void GpuGemm::load(const std::string& image) {
  if (is_loaded_) fail(Exit::usage, "the kernels of {} are loaded already", module().name);
  const cuda::InContext context(gpu_->context());
  const cuda::BesideCapture beside_capture;
  gpu_->load_all(module(), image);
  is_loaded_ = true;
}

std::size_t GpuGemm::run(const ir::Function& function, const Call& call) {
  if (!is_loaded_) fail(Exit::usage, "the kernels of {} are not loaded yet", module().name);
  const cuda::InContext context(gpu_->context());
  gpu_->use_stream(call.stream);
  return interpret(function, call.values, *gpu_);
}

}  // namespace mmagen::api
