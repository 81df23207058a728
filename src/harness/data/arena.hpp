// What timing needs of a GPU. Tests put the simulator and a made-up clock behind it.
#pragma once

#include "gpu/cublas.hpp"
#include "gpu/cuda_device.hpp"
#include "gpu/cusparselt.hpp"
#include "gpu/timed_graph.hpp"

namespace mmagen {

class Arena {
 public:
  Arena() = default;
  virtual ~Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  virtual Device& device() = 0;
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;
  /// What runs before each timed launch; empty if launches are timed back to back.
  virtual Turn separator() = 0;
  virtual void copy(DeviceAddress destination, DeviceAddress source, std::size_t bytes) = 0;
  virtual void fill(DeviceAddress destination, std::uint8_t value, std::size_t bytes) = 0;
  /// Loads a binary beside the others. The result makes its kernels those that `device` launches.
  virtual std::function<void()> load(const std::string& binary) = 0;
  /// Runs the timed samples that `order` names with no pause between them, and gives each one's
  /// microseconds.
  virtual std::vector<double> time(const std::vector<Turn>& turns,
                                   const std::vector<std::size_t>& order) = 0;
  /// The vendor's kernels for it: cuSPARSELt's if it is sparse, else cuBLAS's. Fails if the library
  /// is missing.
  virtual std::vector<Contestant> peers(const GemmProblem& problem) = 0;
  /// Fails if a kernel has faulted, after which nothing more can run.
  virtual void require_alive() = 0;
};

/// What comes between timed launches. In a model, another kernel nearly always does.
enum class Separation : std::uint8_t { small_kernel, none };

class GpuArena : public Arena {
 public:
  explicit GpuArena(Separation separation);

  CudaDevice& device() override { return gpu_; }
  [[nodiscard]] std::size_t free_bytes() const override;
  Turn separator() override { return separator_; }
  void copy(DeviceAddress destination, DeviceAddress source, std::size_t bytes) override;
  void fill(DeviceAddress destination, std::uint8_t value, std::size_t bytes) override;
  std::function<void()> load(const std::string& binary) override;
  std::vector<double> time(const std::vector<Turn>& turns,
                           const std::vector<std::size_t>& order) override;
  std::vector<Contestant> peers(const GemmProblem& problem) override;
  void require_alive() override;

 private:
  CudaDevice gpu_;
  Turn separator_;
  std::unique_ptr<Cublas> cublas_;  ///< Loaded late, while the first kernels compile.
  std::unique_ptr<Cusparselt> cusparselt_;
};

}  // namespace mmagen
