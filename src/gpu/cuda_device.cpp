#include "gpu/cuda_device.hpp"

#include <cstring>

#include "ir/contents.hpp"
#include "ir/value.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"

namespace mmagen {
namespace {

using cuda::call;
using cuda::Handle;

// CUdevice_attribute and CUfunction_attribute.
constexpr int multiprocessor_count = 16;
constexpr int capability_major = 75;
constexpr int capability_minor = 76;
constexpr int max_dynamic_shared_bytes = 8;

/// Room for any one kernel parameter.
struct alignas(128) Parameter {
  std::array<std::uint8_t, 128> bytes{};
};

/// CUlaunchAttribute and CUlaunchConfig.
struct LaunchAttribute {
  std::uint64_t id = 0;
  std::array<std::uint64_t, 8> value{};
};
struct LaunchConfig {
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  unsigned shared_bytes = 0;
  Handle stream = nullptr;
  const LaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;
};
constexpr LaunchAttribute programmatic_stream_serialization{6, {1}};

/// Its CUtensorMapDataType.
int data_type_of(const TensorMap& map) {
  // 16U4_ALIGN16B and 16U6_ALIGN16B; TFLOAT32; else UINT8 to UINT64.
  if (map.unpacked_bits != 0) return map.unpacked_bits == 4 ? 14 : 15;
  return map.is_tf32 ? 11 : map.element_bytes / 2;
}

/// With the same choices as templates/tensor_map.inc and unpacking_map.inc.
void encode(Parameter& parameter, const TensorMap& map) {
  const int type = data_type_of(map);
  constexpr int no_interleave = 0;
  // CU_TENSOR_MAP_SWIZZLE_32B is 1, 64B 2 and 128B 3.
  const int swizzle = map.swizzles ? std::min(map.box_cols * map.element_bytes / 32, 3) : 0;

  constexpr int promote_256_bytes = 3;
  constexpr int fill_with_zeros = 0;
  const std::array sizes{map.cols, map.rows, map.batches};
  const std::array stride_bytes{map.bytes_of(map.stride), map.bytes_of(map.batch_stride)};
  const std::array box{map.box_cols, map.box_rows, 1};
  const std::array steps{1, 1, 1};
  call("cuTensorMapEncodeTiled", &parameter, type, map.batches == 0 ? 2U : 3U, map.matrix,
       sizes.data(), stride_bytes.data(), box.data(), steps.data(), no_interleave, swizzle,
       promote_256_bytes, fill_with_zeros);
}

int attribute_of(int device, int number) {
  int value = 0;
  call("cuDeviceGetAttribute", &value, number, device);
  return value;
}

std::string architecture_of(int device) {
  return formatted("sm_{}{}", attribute_of(device, capability_major),
                   attribute_of(device, capability_minor));
}

const Target* target_of(int device) {
  const std::string plain = architecture_of(device);
  const Target* exact = find_target(plain + "a");
  return exact != nullptr ? exact : find_target(plain);
}

}  // namespace

const Target* find_target_of_gpu(int ordinal) {
  int device = 0;
  call("cuDeviceGet", &device, ordinal);
  return target_of(device);
}

CudaDevice::CudaDevice(int ordinal) {
  call("cuDeviceGet", &device_, ordinal);
  call("cuDevicePrimaryCtxRetain", &context_, device_);
}

CudaDevice::CudaDevice() : CudaDevice(0) {
  call("cuCtxSetCurrent", context_);
  call("cuStreamCreate", &stream_, 0U);
}

CudaDevice::~CudaDevice() {
  module_.reset();
  std::ignore = cuda::driver().call("cuDevicePrimaryCtxRelease_v2", device_);
}

std::string CudaDevice::name() const {
  std::array<char, 256> text{};
  call("cuDeviceGetName", text.data(), static_cast<int>(text.size()), device_);
  return text.data();
}

const Target& CudaDevice::target() const {
  if (const Target* found = target_of(device_)) return *found;
  fail(Exit::environment, "the GPU, {}, is {}, which mmagen does not generate for", name(),
       architecture_of(device_));
}

int CudaDevice::multiprocessors() { return attribute_of(device_, multiprocessor_count); }

cuda::Owned CudaDevice::module_of(const std::string& cubin) {
  launched_.clear();  // A new function may get the handle of one that was unloaded.
  Handle module = nullptr;
  call("cuModuleLoadData", &module, cubin.c_str());
  return cuda::owner_of(module, "cuModuleUnload");
}

DeviceAddress CudaDevice::allocate(std::size_t bytes) {
  DeviceAddress address = 0;
  call("cuMemAlloc_v2", &address, bytes);
  return address;
}

void CudaDevice::release(DeviceAddress address) noexcept {
  std::ignore = cuda::driver().call("cuMemFree_v2", address);
}

void CudaDevice::upload(DeviceAddress destination, std::span<const std::uint8_t> bytes) {
  call("cuMemcpyHtoD_v2", destination, bytes.data(), bytes.size());
}

void CudaDevice::download(std::span<std::uint8_t> bytes, DeviceAddress source) {
  call("cuStreamSynchronize", stream_);
  call("cuMemcpyDtoH_v2", bytes.data(), source, bytes.size());
}

Handle CudaDevice::function_for(const ir::Function& kernel) const {
  Handle function = nullptr;
  call("cuModuleGetFunction", &function, module_.get(), kernel.name.c_str());
  return function;
}

bool CudaDevice::prepare(const ir::Function& kernel) {
  const auto bytes = static_cast<int>(ir::evaluate(kernel.launch.shared_bytes));
  return cuda::driver().call("cuFuncSetAttribute", function_for(kernel), max_dynamic_shared_bytes,
                             bytes) == 0;
}

CudaDevice::Launchable CudaDevice::launchable(const ir::Function& kernel) const {
  return {function_for(kernel), static_cast<unsigned>(ir::evaluate(kernel.launch.threads)),
          static_cast<unsigned>(ir::evaluate(kernel.launch.shared_bytes)),
          ir::starts_early(kernel)};
}

void CudaDevice::launch(const ir::Function& kernel, int blocks,
                        const std::vector<Argument>& arguments) {
  Handle function = function_for(kernel);
  if (!launched_.contains(function)) launched_[function] = launchable(kernel);
  enqueue(launched_[function], blocks, arguments);
}

void CudaDevice::enqueue(const Launchable& kernel, int blocks,
                         const std::vector<Argument>& arguments) {
  std::vector<Parameter> parameters(arguments.size());
  std::vector<void*> addresses;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    // The driver reads a narrower integer from the low bytes.
    match(
        arguments[i],
        [&](std::int64_t value) { std::memcpy(parameters[i].bytes.data(), &value, sizeof value); },
        [&](const TensorMap& map) { encode(parameters[i], map); });
    addresses.push_back(&parameters[i]);
  }
  const LaunchConfig config{.grid = {static_cast<unsigned>(blocks), 1, 1},
                            .block = {kernel.threads, 1, 1},
                            .shared_bytes = kernel.shared_bytes,
                            .stream = stream_,
                            .attributes = &programmatic_stream_serialization,
                            .attribute_count = kernel.starts_early ? 1U : 0U};
  call("cuLaunchKernelEx", &config, kernel.function, addresses.data(),
       static_cast<void**>(nullptr));
}

}  // namespace mmagen
