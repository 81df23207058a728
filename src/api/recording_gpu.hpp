#pragma once

#include <map>

#include "gpu/gpu.hpp"

namespace mmagen::api {

/// Notes launches in place of making them, so that they can be made again without the launcher.
class RecordingGpu : public Gpu {
 public:
  struct Launch {
    Launchable kernel;
    int blocks = 0;
    std::vector<Argument> arguments;
  };

  RecordingGpu(Vendor vendor, int ordinal) : Gpu(vendor, ordinal) {}

  /// Loads `image`, which has the module's kernels.
  void load_all(const ir::Module& module, const std::string& image);
  bool prepare(const ir::Function& kernel) override { return kernels_.contains(&kernel); }
  void launch(const ir::Function& kernel, int blocks,
              const std::vector<Argument>& arguments) override;

  /// Those since the last call.
  std::vector<Launch> take_launches();
  void play(const std::vector<Launch>& launches);

 private:
  std::map<const ir::Function*, Launchable> kernels_;  ///< Those that fit the device.
  std::vector<Launch> launches_;
};

}  // namespace mmagen::api
