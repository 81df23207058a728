#include "api/gpu_gemm.hpp"

#include "catalog/features.hpp"
#include "gpu/scopes.hpp"
#include "support/error.hpp"

namespace mmagen::api {

const char* GpuGemm::image_kind_for(const Target& target, const Target& gpu) {
  if (target.vendor() == Vendor::amd) return "hsaco";
  return are_for_one_gpu(target, gpu) ? "cubin" : "ptx";  // The driver compiles an older one's PTX.
}

void GpuGemm::load(const std::string& image) {
  if (is_loaded_) fail(Exit::usage, "the kernels of {} are loaded already", module().name);
  const OnGpu current(gpu_->driver());
  const BesideCapture beside_capture(gpu_->driver());
  gpu_->load_all(module(), image);
  is_loaded_ = true;
}

std::size_t GpuGemm::run(const ir::Function& function, const Call& call) {
  if (!is_loaded_) fail(Exit::usage, "the kernels of {} are not loaded yet", module().name);
  const OnGpu current(gpu_->driver());
  gpu_->use_stream(call.stream);
  const Recording& recording = recording_of(function, call);
  gpu_->play(recording.launches);
  return recording.size;
}

/// Interpreting a launcher takes several times as long as launching, and a model's calls repeat to
/// the pointer.
const GpuGemm::Recording& GpuGemm::recording_of(const ir::Function& function, const Call& call) {
  constexpr std::size_t most_recordings = 4096;
  Key key{&function, call.stream, std::vector(call.values.begin(), call.values.end())};
  if (const auto found = recordings_.find(key); found != recordings_.end()) {
    const Recording& known = found->second;
    if (known.workspace_bytes == 0 ||
        known.workspace == workspaces_.for_launch(known.workspace_bytes))
      return known;
  }
  if (recordings_.size() == most_recordings) recordings_.clear();
  latest_ = {};
  gpu_->take_launches();  // Those of a call that failed.
  latest_.size = interpret(function, call.values, *gpu_);
  latest_.launches = gpu_->take_launches();
  return recordings_[std::move(key)] = latest_;
}

DeviceAddress GpuGemm::workspace(std::size_t bytes) {
  latest_.workspace_bytes = bytes;
  return latest_.workspace = workspaces_.for_launch(bytes);
}

}  // namespace mmagen::api
