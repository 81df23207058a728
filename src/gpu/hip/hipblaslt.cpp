#include "gpu/hip/hipblaslt.hpp"

#include "gpu/hip/hipblaslt_api.hpp"
#include "gpu/hip/runtime.hpp"
#include "gpu/peers/blas_lt.hpp"

namespace mmagen::hip {
namespace {

bool is_rocm_6() { return runtime_release() < Version{7, 0}; }

LtDialect hipblaslt_dialect() {
  using enum Element;
  using enum ScaleMode;
  return {.name = "hipBLASLt",
          .prefix = "hipblasLt",
          .algorithm_bytes = sizeof(Algorithm),
          .workspace_bytes = std::size_t{128} << 20,
          .data_types = {{f32, HIP_R_32F},
                         {tf32, HIP_R_32F},
                         {f64, HIP_R_64F},
                         {f16, HIP_R_16F},
                         {bf16, HIP_R_16BF},
                         {s8, HIP_R_8I},
                         {s32, HIP_R_32I},
                         {e4m3, HIP_R_8F_E4M3},
                         {e5m2, HIP_R_8F_E5M2},
                         {e4m3fnuz, HIP_R_8F_E4M3_FNUZ},
                         {e5m2fnuz, HIP_R_8F_E5M2_FNUZ},
                         {e2m3, HIP_R_6F_E2M3},
                         {e3m2, HIP_R_6F_E3M2},
                         {e2m1, HIP_R_4F_E2M1}},
          .compute_types = {{f32, HIPBLAS_COMPUTE_32F},
                            {tf32, HIPBLAS_COMPUTE_32F_FAST_TF32},
                            {f64, HIPBLAS_COMPUTE_64F},
                            {s32, HIPBLAS_COMPUTE_32I}},
          .scale_modes =
              is_rocm_6() ? std::vector{scalar} : std::vector{scalar, outer_vector, vector_32},
          .operations = {HIPBLAS_OP_N, HIPBLAS_OP_T},
          .batch_count = HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
          .batch_offset = HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
          .transposes = {HIPBLASLT_MATMUL_DESC_TRANSA, HIPBLASLT_MATMUL_DESC_TRANSB},
          .epilogue = HIPBLASLT_MATMUL_DESC_EPILOGUE,
          .bias_pointer = HIPBLASLT_MATMUL_DESC_BIAS_POINTER,
          .bias_type = HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE,
          .scale_pointers = {HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER,
                             HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER},
          .takes_fp8_c = true};
}

Contestants load_hipblaslt(Device& device, Handle stream) {
  // That of another release would bring a second runtime, which knows nothing of this one's memory.
  SharedLibrary library(places_of({is_rocm_6() ? "libhipblaslt.so.0" : "libhipblaslt.so.1"}),
                        "install ROCm's hipBLASLt, or add its folder to LD_LIBRARY_PATH");
  const auto lt =
      std::make_shared<const BlasLt>(std::move(library), hipblaslt_dialect(), device, stream);
  return [lt](const GemmProblem& problem) { return lt->heuristics(problem); };
}

}  // namespace

PeerLibrary hipblaslt() {
  return {
      .name = "hipBLASLt", .scale_modes = hipblaslt_dialect().scale_modes, .load = load_hipblaslt};
}

}  // namespace mmagen::hip
