#include "api/recording_gpu.hpp"

#include <utility>

namespace mmagen::api {

void RecordingGpu::load_all(const ir::Module& module, const std::string& image) {
  load(image);
  for (const ir::FunctionRef& kernel : module.kernels) {
    if (Gpu::prepare(*kernel)) kernels_[kernel.get()] = launchable(*kernel);
  }
}

void RecordingGpu::launch(const ir::Function& kernel, int blocks,
                          const std::vector<Argument>& arguments) {
  launches_.push_back({kernels_.at(&kernel), blocks, arguments});
}

std::vector<RecordingGpu::Launch> RecordingGpu::take_launches() {
  return std::exchange(launches_, {});
}

void RecordingGpu::play(const std::vector<Launch>& launches) {
  for (const Launch& each : launches)
    driver().launch(each.kernel, each.blocks, each.arguments, stream());
}

}  // namespace mmagen::api
