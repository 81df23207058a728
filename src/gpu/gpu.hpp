#pragma once

#include <map>
#include <string>

#include "gpu/driver.hpp"

namespace mmagen {

/// A GPU of either vendor, with the stream and the module that launches go to.
class Gpu : public Device {
 public:
  /// The vendor's first GPU, with a stream of its own. Use it from the thread that made it.
  explicit Gpu(Vendor vendor);
  /// Any GPU, for a caller that has its own streams and makes the GPU current itself.
  Gpu(Vendor vendor, int ordinal) : driver_(open_driver(vendor, ordinal)) {}

  [[nodiscard]] Driver& driver() const { return *driver_; }
  [[nodiscard]] std::string name() const { return driver_->name(); }
  /// The most specific target that it runs.
  [[nodiscard]] const Target& target() const;
  [[nodiscard]] Handle stream() const { return stream_; }
  void use_stream(Handle stream) { stream_ = stream; }

  /// Replaces the kernels that can be launched.
  void load(const std::string& image) { use(module_of(image)); }
  /// The same in two steps, for going back and forth between modules.
  Owned module_of(const std::string& image);
  void use(Owned module) { module_ = std::move(module); }

  DeviceAddress allocate(std::size_t bytes) override { return driver_->allocate(bytes); }
  void release(DeviceAddress address) noexcept override { driver_->free(address); }
  void upload(DeviceAddress destination, std::span<const std::uint8_t> bytes) override {
    driver_->upload(destination, bytes);
  }
  void download(std::span<std::uint8_t> bytes, DeviceAddress source) override;
  int multiprocessors() override { return driver_->multiprocessors(); }
  bool prepare(const ir::Function& kernel) override;
  void launch(const ir::Function& kernel, int blocks,
              const std::vector<Argument>& arguments) override;

 protected:
  [[nodiscard]] Launchable launchable(const ir::Function& kernel) const;

 private:
  [[nodiscard]] Handle function_for(const ir::Function& kernel) const;

  std::unique_ptr<Driver> driver_;
  Owned own_stream_;
  Handle stream_ = nullptr;
  Owned module_;
  std::map<Handle, Launchable> launched_;  ///< By function.
};

}  // namespace mmagen
