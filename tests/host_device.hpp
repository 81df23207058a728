#pragma once

#include <cstring>
#include <functional>

#include "runtime/device.hpp"

namespace mmagen::testing {

/// A device whose memory is the host's and whose kernels are the test's own code.
class HostDevice : public Device {
 public:
  std::function<void(int, const std::vector<Argument>&)> kernel;
  bool runs_kernels = true;

  std::uint8_t* at(DeviceAddress address) { return &memory_.at(address); }

  DeviceAddress allocate(std::size_t bytes) override {
    const DeviceAddress address = memory_.size();
    memory_.resize(address + (bytes / 256 + 1) * 256);
    return address;
  }
  void release(DeviceAddress /*address*/) noexcept override {}
  void upload(DeviceAddress destination, std::span<const std::uint8_t> bytes) override {
    std::memcpy(at(destination), bytes.data(), bytes.size());
  }
  void download(std::span<std::uint8_t> bytes, DeviceAddress source) override {
    std::memcpy(bytes.data(), at(source), bytes.size());
  }
  int multiprocessors() override { return 114; }
  bool prepare(const ir::Function& /*kernel*/) override { return runs_kernels; }
  void launch(const ir::Function& /*kernel*/, int blocks,
              const std::vector<Argument>& arguments) override {
    kernel(blocks, arguments);
  }

 private:
  std::vector<std::uint8_t> memory_ = std::vector<std::uint8_t>(256);
};

}  // namespace mmagen::testing
