// All that mmagen uses of hip_runtime_api.h, under its names there. It is the same in ROCm 6 and 7,
// and tests/gpu/rocm_headers_test.cpp holds every declaration here to the real one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "gpu/handle.hpp"

namespace mmagen::hip {

/// hipDeviceProp_tR0600, the layout since ROCm 6.0.
struct alignas(8) DeviceProperties {
  std::array<char, 256> name{};
  std::array<char, 904> unread{};
  std::array<char, 256> gcn_arch_name{};  ///< Such as gfx942:sramecc+:xnack-.
  std::array<char, 56> also_unread{};
};

using Address = std::uint64_t;

// NOLINTBEGIN(*-identifier-naming)
constexpr int hipErrorIllegalAddress = 700;
constexpr int hipErrorAssert = 710;
constexpr int hipErrorLaunchFailure = 719;
constexpr int hipDeviceAttributeMultiprocessorCount = 63;
constexpr int hipDeviceAttributeMaxSharedMemoryPerBlock = 74;
constexpr int hipStreamCaptureModeRelaxed = 2;
constexpr int hipStreamCaptureStatusActive = 1;
constexpr unsigned hipStreamDefault = 0;
constexpr unsigned hipStreamNonBlocking = 1;

constexpr CFunction<int(unsigned)> hipInit{"hipInit"};
constexpr CFunction<int(int*)> hipRuntimeGetVersion{"hipRuntimeGetVersion"};
constexpr CFunction<const char*(int)> hipGetErrorName{"hipGetErrorName"};
constexpr CFunction<int()> hipGetLastError{"hipGetLastError"};

constexpr CFunction<int(int*)> hipGetDevice{"hipGetDevice"};
constexpr CFunction<int(int)> hipSetDevice{"hipSetDevice"};
constexpr CFunction<int(int*, int, int)> hipDeviceGetAttribute{"hipDeviceGetAttribute"};
constexpr CFunction<int(DeviceProperties*, int)> hipGetDevicePropertiesR0600{
    "hipGetDevicePropertiesR0600"};

constexpr CFunction<int(std::size_t*, std::size_t*)> hipMemGetInfo{"hipMemGetInfo"};
constexpr CFunction<int(Address*, std::size_t)> hipMalloc{"hipMalloc"};
constexpr CFunction<int(Address)> hipFree{"hipFree"};
constexpr CFunction<int(Address, const void*, std::size_t)> hipMemcpyHtoD{"hipMemcpyHtoD"};
constexpr CFunction<int(void*, Address, std::size_t)> hipMemcpyDtoH{"hipMemcpyDtoH"};
constexpr CFunction<int(Address, Address, std::size_t, Handle)> hipMemcpyDtoDAsync{
    "hipMemcpyDtoDAsync"};
constexpr CFunction<int(Address, std::uint8_t, std::size_t, Handle)> hipMemsetD8Async{
    "hipMemsetD8Async"};

constexpr CFunction<int(Handle*, unsigned)> hipStreamCreateWithFlags{"hipStreamCreateWithFlags"};
constexpr CFunction<int(Handle)> hipStreamDestroy{"hipStreamDestroy"};
constexpr CFunction<int(Handle)> hipStreamSynchronize{"hipStreamSynchronize"};

constexpr CFunction<int(Handle*, const void*)> hipModuleLoadData{"hipModuleLoadData"};
constexpr CFunction<int(Handle)> hipModuleUnload{"hipModuleUnload"};
constexpr CFunction<int(Handle*, Handle, const char*)> hipModuleGetFunction{"hipModuleGetFunction"};
constexpr CFunction<int(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, Handle, void**, void**)>
    hipModuleLaunchKernel{"hipModuleLaunchKernel"};

constexpr CFunction<int(int*)> hipThreadExchangeStreamCaptureMode{
    "hipThreadExchangeStreamCaptureMode"};
constexpr CFunction<int(Handle, int)> hipStreamBeginCapture{"hipStreamBeginCapture"};
constexpr CFunction<int(Handle, Handle*)> hipStreamEndCapture{"hipStreamEndCapture"};
constexpr CFunction<int(Handle, int*, std::uint64_t*, Handle*, const Handle**, std::size_t*)>
    hipStreamGetCaptureInfo_v2{"hipStreamGetCaptureInfo_v2"};
constexpr CFunction<int(Handle)> hipGraphDestroy{"hipGraphDestroy"};
constexpr CFunction<int(Handle*, Handle, std::uint64_t)> hipGraphInstantiateWithFlags{
    "hipGraphInstantiateWithFlags"};
constexpr CFunction<int(Handle, Handle)> hipGraphUpload{"hipGraphUpload"};
constexpr CFunction<int(Handle, Handle)> hipGraphLaunch{"hipGraphLaunch"};
constexpr CFunction<int(Handle)> hipGraphExecDestroy{"hipGraphExecDestroy"};

constexpr CFunction<int(Handle*)> hipEventCreate{"hipEventCreate"};
constexpr CFunction<int(Handle)> hipEventDestroy{"hipEventDestroy"};
constexpr CFunction<int(Handle, Handle)> hipEventRecord{"hipEventRecord"};
constexpr CFunction<int(Handle)> hipEventSynchronize{"hipEventSynchronize"};
constexpr CFunction<int(float*, Handle, Handle)> hipEventElapsedTime{"hipEventElapsedTime"};
// NOLINTEND(*-identifier-naming)

}  // namespace mmagen::hip
