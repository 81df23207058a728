#pragma once

#include "api/gemm_spec.hpp"
#include "api/open_gemm.hpp"
#include "gpu/workspaces.hpp"

namespace mmagen::api {

/// Asks the driver once about each kernel, and not at every launch.
class PreparedGpu : public CudaDevice {
 public:
  explicit PreparedGpu(int ordinal) : CudaDevice(ordinal) {}
  /// Loads `image`, which has the module's kernels.
  void load_all(const ir::Module& module, const std::string& image);
  bool prepare(const ir::Function& kernel) override { return kernels_.contains(&kernel); }
  void launch(const ir::Function& kernel, int blocks,
              const std::vector<Argument>& arguments) override {
    enqueue(kernels_.at(&kernel), blocks, arguments);
  }

 private:
  std::map<const ir::Function*, Launchable> kernels_;  ///< Those that fit the device.
};

/// Runs on its own device, whichever is current, and leaves the thread's context as it was.
class GpuGemm : public OpenGemm {
 public:
  GpuGemm(const GemmSpec& spec, std::unique_ptr<PreparedGpu> gpu)
      : OpenGemm(spec.module_for(gpu->target())),
        gpu_(std::move(gpu)),
        workspaces_(*gpu_),
        takes_cubin_(module().target->sm == gpu_->target().sm) {}

  /// The driver compiles the PTX of an older target.
  [[nodiscard]] const char* image_kind() const override { return takes_cubin_ ? "cubin" : "ptx"; }
  void load(const std::string& image) override;

 private:
  std::size_t run(const ir::Function& function, const Call& call) override;
  DeviceAddress workspace(std::size_t bytes) override { return workspaces_.for_launch(bytes); }

  std::unique_ptr<PreparedGpu> gpu_;
  Workspaces workspaces_;
  bool takes_cubin_;
  std::atomic<bool> is_loaded_ = false;
};

}  // namespace mmagen::api
