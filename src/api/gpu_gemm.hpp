#pragma once

#include "api/gemm_spec.hpp"
#include "api/open_gemm.hpp"
#include "api/recording_gpu.hpp"
#include "catalog/features.hpp"
#include "gpu/workspaces.hpp"

namespace mmagen::api {

/// Runs on its own device, whichever is current, and leaves the thread's context as it was.
class GpuGemm : public OpenGemm {
 public:
  GpuGemm(const GemmSpec& spec, std::unique_ptr<RecordingGpu> gpu)
      : OpenGemm(spec.module_for(gpu->target())),
        gpu_(std::move(gpu)),
        workspaces_(*gpu_),
        takes_cubin_(are_for_one_gpu(*module().target, gpu_->target())) {}

  /// The driver compiles the PTX of an older target.
  [[nodiscard]] const char* image_kind() const override { return takes_cubin_ ? "cubin" : "ptx"; }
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

  const Recording& recording_of(const ir::Function& function, const Call& call);
  std::size_t run(const ir::Function& function, const Call& call) override;
  DeviceAddress workspace(std::size_t bytes) override;

  std::unique_ptr<RecordingGpu> gpu_;
  Workspaces workspaces_;
  std::map<Key, Recording> recordings_;
  Recording latest_;
  bool takes_cubin_;
  std::atomic<bool> is_loaded_ = false;
};

}  // namespace mmagen::api
