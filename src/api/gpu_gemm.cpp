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

std::uint64_t GpuGemm::capture_on(void* stream) {
  const OnGpu current(gpu_->driver());
  const std::optional<std::uint64_t> id = gpu_->driver().capture_on(stream).id;
  return id ? *id + 1 : 0;
}

void GpuGemm::ignore_captures() {
  const OnGpu current(gpu_->driver());
  gpu_->driver().relax_capture();
}

std::size_t GpuGemm::run(const ir::Function& function, const Call& call) {
  if (!is_loaded_) fail(Exit::usage, "the kernels of {} are not loaded yet", module().name);
  const OnGpu current(gpu_->driver());
  gpu_->use_stream(call.stream);
  take_apart(function, call.values);
  Recording& found = recording();
  if (found.workspace_bytes != 0)
    bases_.back() = static_cast<std::int64_t>(workspaces_.for_launch(found.workspace_bytes));
  gpu_->play(found.launches, bases_);
  return found.size;
}

void GpuGemm::take_apart(const ir::Function& function, std::span<const std::int64_t> values) {
  key_.first = &function;
  key_.second.assign(values.begin(), values.end());
  bases_.assign(values.size() + 1, 0);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] == 0 || !variable_at(function, i).type.is_pointer()) continue;
    const std::int64_t remainder = values[i] & (granule_ - 1);
    bases_[i] = values[i] - remainder;
    // The launcher must see an input that is D, since it may refuse that.
    const bool is_d = values[i] == values[index_of_d_];
    key_.second[i] = RecordingGpu::stand_in(is_d ? index_of_d_ : i, remainder);
  }
}

/// Interpreting a launcher takes several times as long as launching, and a model repeats its sizes.
GpuGemm::Recording& GpuGemm::recording() {
  constexpr std::size_t most_recordings = 4096;
  if (const auto found = recordings_.find(key_); found != recordings_.end()) return found->second;
  if (recordings_.size() == most_recordings) recordings_.clear();
  latest_ = {};
  gpu_->take_launches();  // Those of a call that failed.
  latest_.size = interpret(*key_.first, key_.second, *gpu_);
  latest_.launches = gpu_->take_launches();
  return recordings_[key_] = latest_;
}

DeviceAddress GpuGemm::workspace(std::size_t bytes) {
  latest_.workspace_bytes = bytes;
  return static_cast<DeviceAddress>(RecordingGpu::stand_in(bases_.size() - 1, 0));
}

}  // namespace mmagen::api
