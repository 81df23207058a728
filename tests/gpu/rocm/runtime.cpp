// The mock's libamdhip64. A kernel takes 10 microseconds, or 2 if it has no parameters.
#include <algorithm>
#include <cstring>
#include <utility>

#include "catalog/names/other_targets.hpp"
#include "gpu/hip/api.hpp"
#include "gpu/rocm/kernels.hpp"
#include "support/system/process.hpp"

namespace mmagen::mock {
namespace {

using hip::Address;

constexpr int no_device = 100;
constexpr int invalid_device = 101;
constexpr int no_binary_for_gpu = 209;
constexpr int not_found = 500;
constexpr std::align_val_t alignment{256};

struct Graph {
  std::vector<Work> nodes;
};
struct Executable : Graph {};
struct Event {
  Handle stream = nullptr;
  std::optional<double> microseconds;
};

std::string gcn_arch_name(int device) {
  const std::vector<std::string> all = split(environment_variable("MOCK_GPUS"), ",");
  if (all.empty()) throw Failure{no_device};
  if (device < 0 || device >= std::ssize(all)) throw Failure{invalid_device};
  return all[static_cast<std::size_t>(device)];
}

std::string processor_of(int device) { return split(gcn_arch_name(device), ":").front(); }

int lds_bytes(int device) { return (processor_of(device) == "gfx950" ? 160 : 64) * 1024; }

void report_fault() {
  if (machine().fault != 0) throw Failure{machine().fault};
}

/// What the host's own copies and hipFree do first.
void wait_for_device() {
  machine().expect_no_capture();
  machine().finish_blocking();
}

}  // namespace

// NOLINTBEGIN(*-identifier-naming,*-use-internal-linkage)
extern "C" {

int mock_live_objects() { return static_cast<int>(machine().live_objects()); }
int mock_capture_mode() { return machine().capture_mode; }
/// Lets kernels use the caller's own memory, until it is given to hipFree.
int mock_lend(std::uint8_t* memory, std::size_t bytes) {
  machine().allocations[reinterpret_cast<Address>(memory)] = {
      {memory, bytes}, machine().device, false};
  return 0;
}

int hipInit(unsigned flags) {
  return machine().call(__func__, [&] {
    expect(flags == 0, "hipInit takes no flags");
    gcn_arch_name(0);
  });
}
int hipRuntimeGetVersion(int* version) {
  const std::string given = environment_variable("MOCK_HIP_VERSION");
  *version = given.empty() ? 70125424 : std::stoi(given);
  return 0;
}
const char* hipGetErrorName(int status) {
  static const std::map<int, const char*> names{{1, "hipErrorInvalidValue"},
                                                {2, "hipErrorOutOfMemory"},
                                                {no_device, "hipErrorNoDevice"},
                                                {invalid_device, "hipErrorInvalidDevice"},
                                                {no_binary_for_gpu, "hipErrorNoBinaryForGpu"},
                                                {not_found, "hipErrorNotFound"},
                                                {700, "hipErrorIllegalAddress"}};
  return names.at(status);
}
int hipGetLastError() { return std::exchange(machine().last_error, 0); }

int hipGetDevice(int* device) {
  return machine().call(__func__, [&] { *device = machine().device; });
}
int hipSetDevice(int device) {
  return machine().call(__func__, [&] {
    gcn_arch_name(device);
    machine().device = device;
  });
}
int hipDeviceGetAttribute(int* value, int attribute, int device) {
  return machine().call(__func__, [&] {
    const std::map<int, int> values{
        {hip::hipDeviceAttributeMultiprocessorCount, 12},
        {hip::hipDeviceAttributeMaxSharedMemoryPerBlock, lds_bytes(device)}};
    expect(values.contains(attribute), "no such attribute");
    *value = values.at(attribute);
  });
}
int hipGetDevicePropertiesR0600(hip::DeviceProperties* properties, int device) {
  return machine().call(__func__, [&] {
    *properties = {};
    std::ranges::copy(gcn_arch_name(device), properties->gcn_arch_name.begin());
    if (processor_of(device) == "gfx942")
      std::ranges::copy(std::string_view("Mock MI300X"), properties->name.begin());
  });
}

/// So little that `bench` makes few copies.
int hipMemGetInfo(std::size_t* unused, std::size_t* total) {
  return machine().call(__func__, [&] { *unused = *total = 300'000; });
}
int hipMalloc(Address* address, std::size_t bytes) {
  return machine().call(__func__, [&] {
    machine().expect_no_capture();
    auto* memory = static_cast<std::uint8_t*>(operator new(bytes, alignment));
    std::memset(memory, 0xff, std::min(bytes, std::size_t{1} << 24));  // Nothing starts as zero.
    *address = reinterpret_cast<Address>(memory);
    machine().allocations[*address] = {{memory, bytes}, machine().device};
  });
}
int hipFree(Address address) {
  return machine().call(__func__, [&] {
    wait_for_device();
    const auto node = machine().allocations.extract(address);
    expect(!node.empty(), "hipFree is given no allocation");
    if (node.mapped().is_mocks) operator delete(node.mapped().bytes.data(), alignment);
  });
}
int hipMemcpyHtoD(Address destination, const void* source, std::size_t bytes) {
  return machine().call(__func__, [&] {
    wait_for_device();
    report_fault();
    if (bytes != 0) std::memcpy(machine().bytes_at(destination, bytes).data(), source, bytes);
  });
}
int hipMemcpyDtoH(void* destination, Address source, std::size_t bytes) {
  return machine().call(__func__, [&] {
    wait_for_device();
    report_fault();
    if (bytes != 0) std::memcpy(destination, machine().bytes_at(source, bytes).data(), bytes);
  });
}
int hipMemcpyDtoDAsync(Address destination, Address source, std::size_t bytes, Handle stream) {
  return machine().call(__func__, [&] {
    const std::span to = machine().bytes_at(destination, bytes);
    const std::span from = machine().bytes_at(source, bytes);
    machine().enqueue(stream, {1, [=] { std::ranges::copy(from, to.begin()); }});
  });
}
int hipMemsetD8Async(Address destination, std::uint8_t value, std::size_t bytes, Handle stream) {
  return machine().call(__func__, [&] {
    const std::span to = machine().bytes_at(destination, bytes);
    machine().enqueue(stream, {1, [=] { std::ranges::fill(to, value); }});
  });
}

int hipStreamCreateWithFlags(Handle* stream, unsigned flags) {
  return machine().call(__func__, [&] {
    *stream = machine().create(Stream{machine().device, flags != hip::hipStreamNonBlocking});
  });
}
int hipStreamDestroy(Handle stream) {
  return machine().call(__func__, [&] {
    expect(machine().stream(stream).capture == 0, "a stream is left capturing");
    machine().destroy<Stream>(stream);
  });
}
int hipStreamSynchronize(Handle stream) {
  return machine().call(__func__, [&] {
    machine().expect_no_capture();
    expect(machine().stream(stream).capture == 0, "a capturing stream is waited for");
    machine().finish(machine().stream(stream));
    report_fault();
  });
}

int hipModuleLoadData(Handle* module, const void* image) {
  return machine().call(__func__, [&] {
    machine().expect_no_capture();
    CodeObject object = read_code_object(image);
    const Target* target = find_target(object.processor);
    if (target == nullptr ||
        !contains(amd_gpus_of(*target), find_target(processor_of(machine().device))))
      throw Failure{no_binary_for_gpu};
    *module = machine().create(std::move(object));
  });
}
int hipModuleUnload(Handle module) {
  return machine().call(__func__, [&] { machine().destroy<CodeObject>(module); });
}
int hipModuleGetFunction(Handle* function, Handle module, const char* name) {
  return machine().call(__func__, [&] {
    std::vector<Kernel>& kernels = machine().get<CodeObject>(module).kernels;
    const auto found = std::ranges::find(kernels, name, &Kernel::name);
    if (found == kernels.end()) throw Failure{not_found};
    *function = &*found;
  });
}
int hipModuleLaunchKernel(const Kernel* kernel, unsigned blocks, unsigned blocks_y,
                          unsigned blocks_z, unsigned threads, unsigned threads_y,
                          unsigned threads_z, unsigned shared_bytes, Handle stream,
                          void** arguments, void** extra) {
  return machine().call(__func__, [&] {
    expect(kernel->device == machine().device, "a kernel was loaded on another GPU");
    expect(blocks != 0 && blocks_y * blocks_z * threads_y * threads_z == 1, "the grid is wrong");
    expect(threads <= kernel->most_threads, "a block exceeds the kernel's launch bounds");
    expect(
        std::cmp_less_equal(kernel->static_shared_bytes + shared_bytes, lds_bytes(kernel->device)),
        "a block needs more LDS than there is");
    expect(extra == nullptr, "arguments are given twice");
    Work work{kernel->parameters.empty() ? 2.0 : 10.0,
              computation(*kernel, {blocks, threads, shared_bytes}, arguments)};
    if (!environment_variable("MOCK_FAULTS").empty())
      work.compute = [] { machine().fault = hip::hipErrorIllegalAddress; };
    machine().enqueue(stream, work);
  });
}

int hipThreadExchangeStreamCaptureMode(int* mode) {
  return machine().call(__func__, [&] { std::swap(*mode, machine().capture_mode); });
}
int hipStreamBeginCapture(Handle stream, int /*mode*/) {
  return machine().call(__func__, [&] {
    expect(machine().get<Stream>(stream).capture == 0, "a stream is capturing already");
    machine().stream(stream).capture = ++machine().captures;
  });
}
int hipStreamEndCapture(Handle stream, Handle* graph) {
  return machine().call(__func__, [&] {
    auto& queue = machine().get<Stream>(stream);
    expect(std::exchange(queue.capture, 0) != 0, "a stream is not capturing");
    *graph = machine().create(Graph{std::exchange(queue.captured, {})});
  });
}
int hipStreamGetCaptureInfo_v2(Handle stream, int* status, std::uint64_t* id, Handle* /*graph*/,
                               const Handle** /*nodes*/, std::size_t* /*count*/) {
  return machine().call(__func__, [&] {
    *id = machine().stream(stream).capture;
    *status = *id == 0 ? 0 : hip::hipStreamCaptureStatusActive;
  });
}
int hipGraphDestroy(Handle graph) {
  return machine().call(__func__, [&] { machine().destroy<Graph>(graph); });
}
int hipGraphInstantiateWithFlags(Handle* executable, Handle graph, std::uint64_t /*flags*/) {
  return machine().call(
      __func__, [&] { *executable = machine().create(Executable{machine().get<Graph>(graph)}); });
}
int hipGraphUpload(Handle executable, Handle stream) {
  return machine().call(__func__, [&] {
    machine().get<Executable>(executable);
    machine().stream(stream);
  });
}
int hipGraphLaunch(Handle executable, Handle stream) {
  return machine().call(__func__, [&] {
    const bool computes = !environment_variable("MOCK_REPLAYS").empty();
    for (const Work& node : machine().get<Executable>(executable).nodes)
      machine().enqueue(stream, computes ? node : Work{node.microseconds});
  });
}
int hipGraphExecDestroy(Handle executable) {
  return machine().call(__func__, [&] { machine().destroy<Executable>(executable); });
}

int hipEventCreate(Handle* event) {
  return machine().call(__func__, [&] { *event = machine().create(Event{}); });
}
int hipEventDestroy(Handle event) {
  return machine().call(__func__, [&] { machine().destroy<Event>(event); });
}
int hipEventRecord(Handle event, Handle stream) {
  return machine().call(
      __func__, [&] { machine().get<Event>(event) = {stream, machine().stream(stream).clock}; });
}
int hipEventSynchronize(Handle event) {
  return machine().call(__func__, [&] {
    machine().finish(machine().stream(machine().get<Event>(event).stream));
    report_fault();
  });
}
int hipEventElapsedTime(float* milliseconds, Handle start, Handle stop) {
  return machine().call(__func__, [&] {
    const Event& first = machine().get<Event>(start);
    const Event& last = machine().get<Event>(stop);
    expect(first.microseconds && last.microseconds && machine().stream(last.stream).pending.empty(),
           "an event has not happened");
    *milliseconds = static_cast<float>((*last.microseconds - *first.microseconds) / 1000);
  });
}
}
// NOLINTEND(*-identifier-naming,*-use-internal-linkage)

}  // namespace mmagen::mock
