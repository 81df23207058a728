#pragma once

#include "api/gemm_spec.hpp"
#include "api/open_gemm.hpp"
#include "api/recording_gpu.hpp"
#include "gpu/workspaces.hpp"

namespace mmagen::api {

/// Runs on its own device, whichever is current, and leaves the thread's current one as it was.
class GpuGemm : public OpenGemm {
 public:
  GpuGemm(const GemmSpec& spec, std::unique_ptr<RecordingGpu> gpu)
      : OpenGemm(spec.module_for(gpu->target())),
        gpu_(std::move(gpu)),
        workspaces_(*gpu_),
        image_kind_(image_kind_for(*module().target, gpu_->target())) {}

  [[nodiscard]] const char* image_kind() const override { return image_kind_; }
  void load(const std::string& image) override;

 private:
  /// What a call came to.
  struct Recording {
    std::size_t size = 0;
    std::size_t workspace_bytes = 0;  ///< 0 unless it took one of `workspaces_`.
    DeviceAddress workspace = 0;
    std::vector<RecordingGpu::Launch> launches;
  };
  using Key = std::tuple<const ir::Function*, void*, std::vector<std::int64_t>>;

  static const char* image_kind_for(const Target& target, const Target& gpu);
  const Recording& recording_of(const ir::Function& function, const Call& call);
  std::size_t run(const ir::Function& function, const Call& call) override;
  DeviceAddress workspace(std::size_t bytes) override;

  std::unique_ptr<RecordingGpu> gpu_;
  Workspaces workspaces_;
  std::map<Key, Recording> recordings_;
  Recording latest_;
  const char* image_kind_;
  std::atomic<bool> is_loaded_ = false;
};

}  // namespace mmagen::api
