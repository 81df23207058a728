// A device that runs kernels' IR on the CPU, lane by lane, and faults on what a GPU would hide.
#pragma once

#include <functional>
#include <memory>

#include "runtime/device.hpp"
#include "sim/memory/global_memory.hpp"
#include "sim/statistics.hpp"

namespace mmagen::sim {

struct Program;

struct SimulatorOptions {
  std::uint64_t seed = 1;  ///< Decides the order of blocks, warps and asynchronous work.
  unsigned jobs = 0;       ///< Threads that run clusters; 0 means one for each core.
  /// The number of SMs, which sizes a persistent kernel's grid; 0 means enough to keep the host's
  /// threads busy.
  int multiprocessors = 0;
  /// Called from any thread with the number of multiplications in each MMA.
  std::function<void(std::int64_t)> count_multiplies;
};

/// A launch returns when its kernel has ended, and fails with Exit::wrong_result on a fault.
class Simulator : public Device {
 public:
  /// A GPU of the module's target and wave size.
  explicit Simulator(const ir::Module& module, SimulatorOptions options = {});

  DeviceAddress allocate(std::size_t bytes) override { return memory_.allocate(bytes); }
  void release(DeviceAddress address) noexcept override { memory_.release(address); }
  void upload(DeviceAddress destination, std::span<const std::uint8_t> bytes) override {
    memory_.upload(destination, bytes);
  }
  void download(std::span<std::uint8_t> bytes, DeviceAddress source) override {
    memory_.download(source, bytes);
  }
  void forbid(DeviceAddress address, std::size_t bytes) override { memory_.forbid(address, bytes); }
  void mark_scratch(DeviceAddress address, std::size_t bytes) override {
    memory_.mark_scratch(address, bytes);
  }
  int multiprocessors() override;
  bool prepare(const ir::Function& kernel) override;
  /// `kernel` must outlive the simulator.
  void launch(const ir::Function& kernel, int blocks,
              const std::vector<Argument>& arguments) override;

  /// Summed over every launch so far.
  [[nodiscard]] const BankUses& bank_uses() const { return bank_uses_; }

 private:
  const Program& program_for(const ir::Function& kernel);

  const Target& target_;
  int wave_;
  SimulatorOptions options_;
  GlobalMemory memory_;
  std::map<const ir::Function*, std::shared_ptr<const Program>> programs_;
  std::map<const ir::Function*, int> launches_;
  BankUses bank_uses_;
};

}  // namespace mmagen::sim
