/* Every field and function that version 0.1 declared for launchers.json, and its C API. */
#include "launchers.h"
#include "mmagen.h"

int fused(const fused_args* args, void* stream);
size_t fused_workspace_bytes(const fused_args* args);
size_t fused_swizzled_bytes(int64_t rows, int64_t blocks);
int fused_swizzle_scales(void* swizzled, const void* linear, int64_t rows, int64_t blocks,
                         int64_t stride, void* stream);
int fused_unswizzle_scales(void* linear, const void* swizzled, int64_t rows, int64_t blocks,
                           int64_t stride, void* stream);
const char* fused_error(int status);

int call_launchers(const void* in, void* out, int* flag) {
  const fused_args all = {
      .m = 1, .n = 1, .k = 1, .a = in, .b = in, .c = in, .d = out, .lda = 1, .ldb = 1, .ldc = 1,
      .ldd = 1, .batch = 1, .stride_a = 1, .stride_b = 1, .stride_c = 1, .stride_d = 1,
      .alpha = 0.5f, .beta = 0.5f, .bias = in, .scale_a = in, .ld_scale_a = 1, .step_scale_a = 1,
      .stride_scale_a = 1, .global_scale_a = in, .scale_b = in, .ld_scale_b = 1, .step_scale_b = 1,
      .stride_scale_b = 1, .global_scale_b = in, .workspace = out};
  const narrow_args weights = {.scale_b = in, .zero_b = in, .g_idx = in};
  const sparse_args pruned = {.b = in, .ldb = 1};
  return fused(&all, NULL) + narrow(&weights, NULL) + sparse(&pruned, NULL) +
         narrow_pack(&weights, out, flag, NULL) + sparse_pack(&pruned, out, flag, NULL) +
         (narrow_packed_bytes(&weights) == sparse_packed_bytes(&pruned));
}

int call_library(const char* spec, const int64_t* values, const size_t* extents, size_t* size) {
  struct mmagen_gemm* gemm = NULL;
  const char* text = NULL;
  int status = mmagen_gemm_describe(spec, &text) + mmagen_gemm_open(spec, mmagen_simulator, &gemm);
  status += mmagen_gemm_load(gemm, mmagen_gemm_image_kind(gemm), 1);
  status += mmagen_gemm_call(gemm, mmagen_gemm_target(gemm), values, 1, extents, NULL, size);
  mmagen_gemm_close(gemm);
  return status + *mmagen_version() + *mmagen_error();
}
