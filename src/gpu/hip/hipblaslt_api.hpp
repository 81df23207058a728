// The numbers in which hipBLASLt differs from cuBLASLt, under their names in ROCm's headers.
// tests/gpu/rocm_headers_test.cpp holds every declaration here to those.
#pragma once

#include <array>
#include <cstdint>

namespace mmagen::hip {

/// hipblasLtMatmulAlgo_t.
using Algorithm = std::array<std::uint64_t, 3>;

// NOLINTBEGIN(*-identifier-naming)
constexpr int HIP_R_32F = 0;
constexpr int HIP_R_64F = 1;
constexpr int HIP_R_16F = 2;
constexpr int HIP_R_8I = 3;
constexpr int HIP_R_32I = 10;
constexpr int HIP_R_16BF = 14;
constexpr int HIP_R_8F_E4M3 = 28;
constexpr int HIP_R_8F_E5M2 = 29;
constexpr int HIP_R_6F_E2M3 = 31;
constexpr int HIP_R_6F_E3M2 = 32;
constexpr int HIP_R_4F_E2M1 = 33;
constexpr int HIP_R_8F_E4M3_FNUZ = 1000;
constexpr int HIP_R_8F_E5M2_FNUZ = 1001;

constexpr int HIPBLAS_OP_N = 111;
constexpr int HIPBLAS_OP_T = 112;
constexpr int HIPBLAS_COMPUTE_32F = 2;
constexpr int HIPBLAS_COMPUTE_32F_FAST_TF32 = 6;
constexpr int HIPBLAS_COMPUTE_64F = 7;
constexpr int HIPBLAS_COMPUTE_32I = 9;

constexpr int HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 0;
constexpr int HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 1;
constexpr int HIPBLASLT_MATMUL_DESC_TRANSA = 0;
constexpr int HIPBLASLT_MATMUL_DESC_TRANSB = 1;
constexpr int HIPBLASLT_MATMUL_DESC_EPILOGUE = 2;
constexpr int HIPBLASLT_MATMUL_DESC_BIAS_POINTER = 3;
constexpr int HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE = 4;
constexpr int HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER = 5;
constexpr int HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER = 6;
// NOLINTEND(*-identifier-naming)

}  // namespace mmagen::hip
