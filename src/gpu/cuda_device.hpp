#pragma once

#include <map>
#include <string>

#include "gpu/driver.hpp"
#include "runtime/device.hpp"

namespace mmagen {

/// The most specific target that the GPU runs; null if it has no matrix instructions.
const Target* find_target_of_gpu(int ordinal);

/// The first GPU that the driver shows, with one stream. Use it from the thread that made it.
class CudaDevice : public Device {
 public:
  CudaDevice();
  /// Any GPU, for a caller that has its own streams and makes `context()` current itself.
  explicit CudaDevice(int ordinal);
  ~CudaDevice() override;
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;

  [[nodiscard]] cuda::Handle context() const { return context_; }
  void use_stream(cuda::Handle stream) { stream_ = stream; }

  [[nodiscard]] std::string name() const;
  /// The most specific target that it runs.
  [[nodiscard]] const Target& target() const;
  [[nodiscard]] cuda::Handle stream() const { return stream_; }

  /// Replaces the kernels that can be launched.
  void load(const std::string& cubin) { use(module_of(cubin)); }
  /// The same in two steps, for going back and forth between modules.
  cuda::Owned module_of(const std::string& cubin);
  void use(cuda::Owned module) { module_ = std::move(module); }

  DeviceAddress allocate(std::size_t bytes) override;
  void release(DeviceAddress address) noexcept override;
  void upload(DeviceAddress destination, std::span<const std::uint8_t> bytes) override;
  void download(std::span<std::uint8_t> bytes, DeviceAddress source) override;
  int multiprocessors() override;
  bool prepare(const ir::Function& kernel) override;
  void launch(const ir::Function& kernel, int blocks,
              const std::vector<Argument>& arguments) override;

 protected:
  /// What all launches of a kernel share. Working it out takes longer than launching.
  struct Launchable {
    cuda::Handle function = nullptr;
    unsigned threads = 0;
    unsigned shared_bytes = 0;
    bool starts_early = false;
  };
  [[nodiscard]] Launchable launchable(const ir::Function& kernel) const;
  void enqueue(const Launchable& kernel, int blocks, const std::vector<Argument>& arguments);

 private:
  [[nodiscard]] cuda::Handle function_for(const ir::Function& kernel) const;

  cuda::Handle context_ = nullptr;
  int device_ = 0;
  cuda::Handle stream_ = nullptr;
  cuda::Owned module_;
  std::map<cuda::Handle, Launchable> launched_;  ///< By function.
};

}  // namespace mmagen
