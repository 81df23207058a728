#include "gpu/hip/hip_driver.hpp"

#include "gpu/hip/runtime.hpp"
#include "support/error.hpp"

namespace mmagen::hip {
namespace {

/// Calls `create(&object, arguments...)`, and `destroy(object)` when the last owner goes.
template <class... Parameters>
Owned create_owned(CFunction<int(Handle*, Parameters...)> create, CFunction<int(Handle)> destroy,
                   std::type_identity_t<Parameters>... arguments) {
  Handle object = nullptr;
  call(create, &object, arguments...);
  return {object, [destroy](Handle each) { attempt(destroy, each); }};
}

class HipDriver : public Driver {
 public:
  explicit HipDriver(int device) : device_(device) {
    call(hipGetDevicePropertiesR0600, &properties_, device);
  }

  [[nodiscard]] Vendor vendor() const override { return Vendor::amd; }
  [[nodiscard]] Version release() const override { return runtime_release(); }
  /// The name is empty for a card that the system's list of products lacks.
  [[nodiscard]] std::string name() const override {
    const std::string product = properties_.name.data();
    return product.empty() ? "AMD " + architecture() : product;
  }
  /// Without the settings of sramecc and xnack, since mmagen's code objects run under any.
  [[nodiscard]] std::string architecture() const override {
    const std::string whole = properties_.gcn_arch_name.data();
    return whole.substr(0, whole.find(':'));
  }
  [[nodiscard]] const Target* target() const override { return find_target(architecture()); }
  [[nodiscard]] int multiprocessors() const override {
    return attribute(hipDeviceAttributeMultiprocessorCount);
  }

  void make_current() override { call(hipSetDevice, device_); }
  int enter() override {
    int before = 0;
    call(hipGetDevice, &before);
    if (before != device_) make_current();
    return before;
  }
  void leave(int entered) noexcept override {
    if (entered != device_) attempt(hipSetDevice, entered);
  }
  int relax_capture() override {
    int mode = hipStreamCaptureModeRelaxed;
    call(hipThreadExchangeStreamCaptureMode, &mode);
    return mode;
  }
  void restore_capture(int mode) noexcept override {
    attempt(hipThreadExchangeStreamCaptureMode, &mode);
  }

  [[nodiscard]] std::size_t free_bytes() const override {
    std::size_t unused = 0;
    std::size_t total = 0;
    call(hipMemGetInfo, &unused, &total);
    return unused;
  }
  DeviceAddress allocate(std::size_t bytes) override {
    DeviceAddress address = 0;
    call(hipMalloc, &address, bytes);
    return address;
  }
  void free(DeviceAddress address) noexcept override { attempt(hipFree, address); }
  void upload(DeviceAddress destination, std::span<const std::uint8_t> bytes) override {
    call(hipMemcpyHtoD, destination, bytes.data(), bytes.size());
  }
  void download(std::span<std::uint8_t> bytes, DeviceAddress source) override {
    call(hipMemcpyDtoH, bytes.data(), source, bytes.size());
  }
  void copy(DeviceAddress destination, DeviceAddress source, std::size_t bytes,
            Handle stream) override {
    call(hipMemcpyDtoDAsync, destination, source, bytes, stream);
  }
  void fill(DeviceAddress destination, std::uint8_t value, std::size_t bytes,
            Handle stream) override {
    call(hipMemsetD8Async, destination, value, bytes, stream);
  }

  Owned new_stream(StreamKind kind) override {
    return create_owned(hipStreamCreateWithFlags, hipStreamDestroy,
                        kind == StreamKind::blocking ? hipStreamDefault : hipStreamNonBlocking);
  }
  void wait_for_stream(Handle stream) override { call(hipStreamSynchronize, stream); }

  /// HIP may keep pointing into the image, so a copy of it lasts as long as the module.
  Owned load_module(const std::string& image) override {
    const auto kept = std::make_shared<const std::string>(image);
    Handle module = nullptr;
    call(hipModuleLoadData, &module, kept->data());
    return {module, [kept](Handle each) { attempt(hipModuleUnload, each); }};
  }
  Handle find_kernel(Handle module, const std::string& name) override {
    Handle function = nullptr;
    call(hipModuleGetFunction, &function, module, name.c_str());
    return function;
  }
  /// A kernel may have all of the LDS without asking for it.
  bool reserve_shared(Handle /*function*/, int bytes) override {
    return bytes <= attribute(hipDeviceAttributeMaxSharedMemoryPerBlock);
  }
  void launch(const Launchable& kernel, int blocks, const std::vector<Argument>& arguments,
              Handle stream) override {
    // The code object's metadata gives each size, and a narrower value is in the low bytes.
    std::vector<std::int64_t> values(arguments.size());
    std::vector<void*> addresses(arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      values[i] = std::get<std::int64_t>(arguments[i]);
      addresses[i] = &values[i];
    }
    call(hipModuleLaunchKernel, kernel.function, static_cast<unsigned>(blocks), 1, 1,
         kernel.threads, 1, 1, kernel.shared_bytes, stream, addresses.data(), nullptr);
  }

  void begin_capture(Handle stream) override {
    call(hipStreamBeginCapture, stream, hipStreamCaptureModeRelaxed);
  }
  Owned end_capture(Handle stream) override {
    Handle graph = nullptr;
    call(hipStreamEndCapture, stream, &graph);
    return {graph, [](Handle each) { attempt(hipGraphDestroy, each); }};
  }
  void abandon_capture(Handle stream) override {
    Handle graph = nullptr;
    if (attempt(hipStreamEndCapture, stream, &graph) == 0) attempt(hipGraphDestroy, graph);
  }
  Capture capture_on(Handle stream) override {
    int status = 0;
    std::uint64_t id = 0;
    Handle graph = nullptr;
    call(hipStreamGetCaptureInfo_v2, stream, &status, &id, &graph, nullptr, nullptr);
    return status == hipStreamCaptureStatusActive ? Capture{id, graph} : Capture{};
  }
  /// In ROCm 6.0 an executable graph does not hold on to its graph's user objects, so they would
  /// call a graph gone while it can still run.
  void set_when_gone(Handle /*graph*/,
                     const std::shared_ptr<std::atomic<bool>>& /*flag*/) override {}
  Owned instantiate(Handle graph, Handle stream) override {
    Owned executable = create_owned(hipGraphInstantiateWithFlags, hipGraphExecDestroy, graph, 0);
    call(hipGraphUpload, executable.get(), stream);
    return executable;
  }
  void launch_graph(Handle executable, Handle stream) override {
    call(hipGraphLaunch, executable, stream);
  }

  Owned new_event() override { return create_owned(hipEventCreate, hipEventDestroy); }
  void record(Handle event, Handle stream) override { call(hipEventRecord, event, stream); }
  void wait_for_event(Handle event) override { call(hipEventSynchronize, event); }
  float milliseconds_between(Handle first, Handle second) override {
    float milliseconds = 0;
    call(hipEventElapsedTime, &milliseconds, first, second);
    return milliseconds;
  }

 private:
  [[nodiscard]] int attribute(int number) const {
    int value = 0;
    call(hipDeviceGetAttribute, &value, number, device_);
    return value;
  }

  int device_;
  DeviceProperties properties_;
};

}  // namespace

std::unique_ptr<Driver> open(int ordinal) { return std::make_unique<HipDriver>(ordinal); }

}  // namespace mmagen::hip
