#include "gpu/rocm/machine.hpp"

#include <cstdio>
#include <utility>

#include "gpu/hip/api.hpp"
#include "support/system/process.hpp"

namespace mmagen::mock {
namespace {

constexpr int invalid_value = 1;
constexpr int out_of_memory = 2;

void report(const std::string& what) {
  std::fputs(formatted("mock ROCm: {}\n", what).c_str(), stderr);
}

}  // namespace

void misuse(const std::string& what) {
  report(what);
  throw Failure{invalid_value};
}

Machine::~Machine() {
  if (live_objects() != 0)
    report(formatted("{} objects and {} allocations leak", objects_.size(), allocations.size()));
}

int Machine::call(const std::string& function, const std::function<void()>& body) {
  try {
    if (environment_variable("MOCK_FAILS") == formatted("{}:{}", function, ++calls_[function]))
      throw Failure{out_of_memory};
    body();
    return 0;
  } catch (const Failure& failure) {
    return last_error = failure.status;
  }
}

const Allocation& Machine::allocation_with(std::uint64_t address, std::size_t bytes) const {
  const auto after = allocations.upper_bound(address);
  expect(after != allocations.begin(), "an address is in no allocation");
  const auto& [start, allocation] = *std::prev(after);
  expect(address + bytes <= start + allocation.bytes.size(), "an access leaves its allocation");
  expect(allocation.device == device, "memory is on another GPU than the current one");
  return allocation;
}

std::span<std::uint8_t> Machine::bytes_at(std::uint64_t address, std::size_t bytes) const {
  const std::span whole = allocation_with(address, bytes).bytes;
  return whole.subspan(address - reinterpret_cast<std::uint64_t>(whole.data()), bytes);
}

void Machine::enqueue(Handle handle, Work work) {
  Stream& queue = stream(handle);
  expect(handle == nullptr || queue.device == device, "a stream is of another GPU");
  if (queue.capture != 0) return queue.captured.push_back(std::move(work));
  queue.clock += work.microseconds;
  queue.pending.push_back(std::move(work));
}

void Machine::finish(Stream& stream) {
  for (const Work& work : std::exchange(stream.pending, {})) {
    try {
      if (fault == 0 && work.compute) work.compute();
    } catch (const Error& error) {
      report(error.what());
      fault = hip::hipErrorIllegalAddress;
    }
  }
}

std::vector<Stream*> Machine::streams() {
  std::vector<Stream*> all{&default_stream_};
  for (const auto& [handle, object] : objects_) {
    if (*object.first == typeid(Stream)) all.push_back(static_cast<Stream*>(handle));
  }
  return all;
}

void Machine::finish_blocking() {
  for (Stream* each : streams()) {
    if (each->blocks) finish(*each);
  }
}

void Machine::expect_no_capture() {
  if (capture_mode == hip::hipStreamCaptureModeRelaxed) return;
  for (const Stream* each : streams()) expect(each->capture == 0, "a call ends a capture");
}

Machine& machine() {
  static Machine only;
  return only;
}

}  // namespace mmagen::mock
