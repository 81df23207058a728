// The state of a mock of ROCm: libamdhip64 and hipBLASLt in one library. Its memory is the host's,
// its kernels run in the simulator, and its clock is made up. It reports each misuse, and at exit
// each leak, on standard error after "mock ROCm:". The environment describes the machine:
//
//   MOCK_GPUS         gcnArchName of each GPU, with commas between
//   MOCK_HIP_VERSION  what hipRuntimeGetVersion gives; by default, that of 7.1
//   MOCK_SPECS        a file with a line for each spec whose kernels may be launched
//   MOCK_FAILS        NAME:N makes the Nth call of that function fail
//   MOCK_FAULTS       if set, every kernel faults
//   MOCK_REPLAYS      if set, launching a graph computes, and does not only take time
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "gpu/handle.hpp"
#include "support/error.hpp"

namespace mmagen::mock {

/// Ends a call with this status.
struct Failure {
  int status = 0;
};

/// Reports a call that the real library would refuse or go wrong on, and ends it.
[[noreturn]] void misuse(const std::string& what);
inline void expect(bool condition, const std::string& otherwise) {
  if (!condition) misuse(otherwise);
}

/// Something that a stream does.
struct Work {
  double microseconds = 0;
  std::function<void()> compute;
};

struct Stream {
  int device = 0;
  bool blocks = true;
  /// Nothing is computed until something waits for it, so a missing wait shows.
  std::vector<Work> pending;
  double clock = 0;
  std::uint64_t capture = 0;  ///< 0 unless it is capturing.
  std::vector<Work> captured;
};

struct Allocation {
  std::span<std::uint8_t> bytes;
  int device = 0;
  bool is_mocks = true;  ///< Else a test lends it.
};

class Machine {
 public:
  Machine() = default;
  ~Machine();
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  /// Runs a function's body, and gives its status.
  int call(const std::string& function, const std::function<void()>& body);

  template <class T>
  Handle create(T object) {
    const auto owner = std::make_shared<T>(std::move(object));
    objects_[owner.get()] = {&typeid(T), owner};
    return owner.get();
  }
  template <class T>
  T& get(Handle handle) {
    const auto found = objects_.find(handle);
    expect(found != objects_.end() && *found->second.first == typeid(T), "no such object");
    return *static_cast<T*>(handle);
  }
  template <class T>
  void destroy(Handle handle) {
    get<T>(handle);
    objects_.erase(handle);
  }

  /// The one on the current device that has these bytes.
  [[nodiscard]] const Allocation& allocation_with(std::uint64_t address, std::size_t bytes) const;
  [[nodiscard]] std::span<std::uint8_t> bytes_at(std::uint64_t address, std::size_t bytes) const;

  /// The default stream is null.
  Stream& stream(Handle handle) {
    return handle == nullptr ? default_stream_ : get<Stream>(handle);
  }
  void enqueue(Handle handle, Work work);
  void finish(Stream& stream);
  /// Finishes the default stream and those that block it.
  void finish_blocking();
  /// For a call that ends every capture, unless the thread's mode is relaxed.
  void expect_no_capture();

  [[nodiscard]] std::size_t live_objects() const { return objects_.size() + allocations.size(); }

  std::map<std::uint64_t, Allocation> allocations;
  int device = 0;
  int capture_mode = 0;
  int last_error = 0;
  int fault = 0;
  std::uint64_t captures = 0;

 private:
  std::vector<Stream*> streams();

  std::map<Handle, std::pair<const std::type_info*, Owned>> objects_;
  std::map<std::string, int> calls_;
  Stream default_stream_;
};

Machine& machine();

}  // namespace mmagen::mock
