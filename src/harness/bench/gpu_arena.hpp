#pragma once

#include "harness/data/arena.hpp"

namespace mmagen {

/// What comes between timed launches. In a model, another kernel nearly always does.
enum class Separation : std::uint8_t { small_kernel, none };

class GpuArena : public Arena {
 public:
  GpuArena(Vendor vendor, Separation separation);

  Gpu& device() override { return gpu_; }
  [[nodiscard]] std::size_t free_bytes() const override { return gpu_.driver().free_bytes(); }
  Turn separator() override { return separator_; }
  void copy(DeviceAddress destination, DeviceAddress source, std::size_t bytes) override;
  void fill(DeviceAddress destination, std::uint8_t value, std::size_t bytes) override;
  std::function<void()> load(const std::string& binary) override;
  std::vector<double> time(const std::vector<Turn>& turns,
                           const std::vector<std::size_t>& order) override;
  std::vector<Contestant> peers(const GemmProblem& problem) override;
  [[nodiscard]] std::vector<ScaleMode> peer_scale_modes() const override {
    return libraries_.front().scale_modes;
  }
  void require_alive() override;

 private:
  Gpu gpu_;
  Turn separator_;
  std::vector<PeerLibrary> libraries_;
  std::map<std::string, Contestants> loaded_;  ///< Loaded late, while the first kernels compile.
};

}  // namespace mmagen
