// What cuBLASLt and hipBLASLt have in common, under its names there without their prefix.
// tests/gpu/rocm_headers_test.cpp holds every declaration here to hipBLASLt's.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gpu/handle.hpp"

namespace mmagen::lt {

using Address = std::uint64_t;

/// The end of a heuristic's result. The algorithm before it has another size in each library.
struct HeuristicTail {
  std::size_t workspace_bytes;
  int state;
  float waves;
  std::uint64_t reserved[2];  // NOLINT(*-c-arrays)
};

// NOLINTBEGIN(*-identifier-naming)
constexpr std::uint32_t EPILOGUE_DEFAULT = 1;
constexpr std::uint32_t EPILOGUE_RELU = 2;
constexpr std::uint32_t EPILOGUE_BIAS = 4;
constexpr std::uint32_t EPILOGUE_GELU = 32;
constexpr int MATMUL_PREF_MAX_WORKSPACE_BYTES = 1;
constexpr int MATMUL_DESC_A_SCALE_MODE = 31;
constexpr int MATMUL_DESC_B_SCALE_MODE = 32;
constexpr int MATMUL_MATRIX_SCALE_SCALAR_32F = 0;
constexpr int MATMUL_MATRIX_SCALE_VEC32_UE8M0 = 2;
constexpr int MATMUL_MATRIX_SCALE_OUTER_VEC_32F = 3;
constexpr int MATMUL_MATRIX_SCALE_VEC128_32F = 4;
constexpr int MATMUL_MATRIX_SCALE_BLK128x128_32F = 5;

using Setter = CFunction<int(Handle, int, const void*, std::size_t)>;
using Destructor = CFunction<int(Handle)>;

constexpr CFunction<int(Handle*)> Create{"Create"};
constexpr Destructor Destroy{"Destroy"};
constexpr CFunction<int(Handle*, int, std::int64_t, std::int64_t, std::int64_t)> MatrixLayoutCreate{
    "MatrixLayoutCreate"};
constexpr Setter MatrixLayoutSetAttribute{"MatrixLayoutSetAttribute"};
constexpr Destructor MatrixLayoutDestroy{"MatrixLayoutDestroy"};
constexpr CFunction<int(Handle*, int, int)> MatmulDescCreate{"MatmulDescCreate"};
constexpr Setter MatmulDescSetAttribute{"MatmulDescSetAttribute"};
constexpr Destructor MatmulDescDestroy{"MatmulDescDestroy"};
constexpr CFunction<int(Handle*)> MatmulPreferenceCreate{"MatmulPreferenceCreate"};
constexpr Setter MatmulPreferenceSetAttribute{"MatmulPreferenceSetAttribute"};
constexpr Destructor MatmulPreferenceDestroy{"MatmulPreferenceDestroy"};
constexpr CFunction<int(Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, void*, int*)>
    MatmulAlgoGetHeuristic{"MatmulAlgoGetHeuristic"};
constexpr CFunction<int(Handle, Handle, const void*, Address, Handle, Address, Handle, const void*,
                        Address, Handle, Address, Handle, const void*, Address, std::size_t,
                        Handle)>
    Matmul{"Matmul"};
// NOLINTEND(*-identifier-naming)

}  // namespace mmagen::lt
