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
        granule_(std::max(spec.alignment(), least_granule)),
        image_kind_(image_kind_for(*module().target, gpu_->target())) {}

  [[nodiscard]] const char* image_kind() const override { return image_kind_; }
  void load(const std::string& image) override;
  std::uint64_t capture_on(void* stream) override;
  void ignore_captures() override;

 private:
  /// No launcher asks more of a pointer than its remainder by this, or by the spec's alignment.
  static constexpr int least_granule = 256;

  /// What a call came to.
  struct Recording {
    std::size_t size = 0;
    std::size_t workspace_bytes = 0;  ///< 0 unless it took one of `workspaces_`.

    std::vector<RecordingGpu::Launch> launches;
  };
  /// The values have stand-ins for their pointers.
  using Key = std::pair<const ir::Function*, std::vector<std::int64_t>>;

  static const char* image_kind_for(const Target& target, const Target& gpu);
  /// Sets `key_` and `bases_`.
  void take_apart(const ir::Function& function, std::span<const std::int64_t> values);
  Recording& recording();
  std::size_t run(const ir::Function& function, const Call& call) override;
  DeviceAddress workspace(std::size_t bytes) override;

  std::unique_ptr<RecordingGpu> gpu_;
  Workspaces workspaces_;
  std::size_t index_of_d_ = index_of_field("d");
  int granule_;
  Key key_;
  std::vector<std::int64_t> bases_;  ///< For each value, and last for the workspace.
  std::map<Key, Recording> recordings_;
  Recording latest_;
  const char* image_kind_;
  std::atomic<bool> is_loaded_ = false;
};

}  // namespace mmagen::api
