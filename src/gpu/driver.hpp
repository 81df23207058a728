// One GPU as its vendor's driver shows it. Everything above this is the same for CUDA and HIP.
#pragma once

#include <atomic>
#include <optional>

#include "gpu/handle.hpp"
#include "runtime/device.hpp"

namespace mmagen {

/// What all launches of a kernel share. Working it out takes longer than launching.
struct Launchable {
  Handle function = nullptr;
  unsigned threads = 0;
  unsigned shared_bytes = 0;
  bool starts_early = false;
};

/// The graph that a stream is capturing; `id` is empty if there is none.
struct Capture {
  std::optional<std::uint64_t> id;
  Handle graph = nullptr;
};

/// Whether a stream's work is ordered with the default stream's, and so with the host's copies.
enum class StreamKind : std::uint8_t { blocking, non_blocking };

/// A call that fails throws: Exit::wrong_result if a kernel caused it, else Exit::environment.
class Driver {
 public:
  Driver() = default;
  virtual ~Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  [[nodiscard]] virtual Vendor vendor() const = 0;
  /// Of CUDA or HIP.
  [[nodiscard]] virtual Version release() const = 0;
  [[nodiscard]] virtual std::string name() const = 0;
  /// Such as sm_90 or gfx942.
  [[nodiscard]] virtual std::string architecture() const = 0;
  /// The most specific target that the GPU runs; null if it has no matrix instructions.
  [[nodiscard]] virtual const Target* target() const = 0;
  [[nodiscard]] virtual int multiprocessors() const = 0;

  // The functions after these need the GPU to be the thread's current one.
  virtual void make_current() = 0;
  /// Makes it current until `leave` is given the result.
  virtual int enter() = 0;
  virtual void leave(int entered) noexcept = 0;
  /// Lets the thread load and allocate while a graph is being captured, until `restore_capture` is
  /// given the result.
  virtual int relax_capture() = 0;
  virtual void restore_capture(int mode) noexcept = 0;

  [[nodiscard]] virtual std::size_t free_bytes() const = 0;
  virtual DeviceAddress allocate(std::size_t bytes) = 0;
  virtual void free(DeviceAddress address) noexcept = 0;
  virtual void upload(DeviceAddress destination, std::span<const std::uint8_t> bytes) = 0;
  virtual void download(std::span<std::uint8_t> bytes, DeviceAddress source) = 0;
  virtual void copy(DeviceAddress destination, DeviceAddress source, std::size_t bytes,
                    Handle stream) = 0;
  virtual void fill(DeviceAddress destination, std::uint8_t value, std::size_t bytes,
                    Handle stream) = 0;

  virtual Owned new_stream(StreamKind kind) = 0;
  virtual void wait_for_stream(Handle stream) = 0;

  /// A cubin or PTX, or a code object.
  virtual Owned load_module(const std::string& image) = 0;
  virtual Handle find_kernel(Handle module, const std::string& name) = 0;
  /// False if the GPU cannot give the kernel so much dynamic shared memory.
  virtual bool reserve_shared(Handle function, int bytes) = 0;
  virtual void launch(const Launchable& kernel, int blocks, const std::vector<Argument>& arguments,
                      Handle stream) = 0;

  /// In relaxed mode, since a library may allocate while its launch is being captured.
  virtual void begin_capture(Handle stream) = 0;
  virtual Owned end_capture(Handle stream) = 0;
  /// Ends a capture that may have failed. A stream that is left capturing would run nothing more.
  virtual void abandon_capture(Handle stream) = 0;
  virtual Capture capture_on(Handle stream) = 0;
  /// Sets `flag`, on any thread, once the graph and every executable graph made from it are
  /// destroyed. A driver that cannot tell never sets it.
  virtual void set_when_gone(Handle graph, const std::shared_ptr<std::atomic<bool>>& flag) = 0;
  /// An executable graph, uploaded on the stream.
  virtual Owned instantiate(Handle graph, Handle stream) = 0;
  virtual void launch_graph(Handle executable, Handle stream) = 0;

  virtual Owned new_event() = 0;
  virtual void record(Handle event, Handle stream) = 0;
  virtual void wait_for_event(Handle event) = 0;
  virtual float milliseconds_between(Handle first, Handle second) = 0;
};

/// Loads the vendor's driver the first time, and fails with what to install. It holds nothing on
/// the GPU until that is made current.
std::unique_ptr<Driver> open_driver(Vendor vendor, int ordinal = 0);

/// The vendor of all the targets. If there are none, or some of each, it is that of the machine's
/// GPU: NVIDIA if its first GPU has matrix instructions, else AMD.
Vendor vendor_for(const std::vector<const Target*>& targets);

}  // namespace mmagen
