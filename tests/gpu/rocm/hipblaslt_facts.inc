// The facts of AMD's hipblaslt.h (MIT licence) that mmagen relies on, since no package that the tests
// can install has the header. They are those of ROCm 7, from ROCm/rocm-libraries at ec91db762dda. The
// headers of ROCm 6.0.0 and 6.2.2 agree, but have no scale modes.
enum hipblasLtEpilogue_t { HIPBLASLT_EPILOGUE_DEFAULT = 1, HIPBLASLT_EPILOGUE_RELU = 2, HIPBLASLT_EPILOGUE_BIAS = 4, HIPBLASLT_EPILOGUE_GELU = 32 };
enum hipblasLtMatrixLayoutAttribute_t { HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET };
enum hipblasLtMatmulPreferenceAttributes_t { HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1 };
enum hipblasLtMatmulDescAttributes_t {
  HIPBLASLT_MATMUL_DESC_TRANSA, HIPBLASLT_MATMUL_DESC_TRANSB, HIPBLASLT_MATMUL_DESC_EPILOGUE,
  HIPBLASLT_MATMUL_DESC_BIAS_POINTER, HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE,
  HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER, HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER,
  HIPBLASLT_MATMUL_DESC_A_SCALE_MODE = 31, HIPBLASLT_MATMUL_DESC_B_SCALE_MODE
};
enum hipblasLtMatmulMatrixScale_t {
  HIPBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F, HIPBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0 = 2,
  HIPBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F, HIPBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F,
  HIPBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F
};

struct hipblasLtMatmulAlgo_t { uint8_t data[16]; size_t max_workspace_bytes; };
struct hipblasLtMatmulHeuristicResult_t {
  hipblasLtMatmulAlgo_t algo; size_t workspaceSize; hipblasStatus_t state; float wavesCount; int reserved[4];
};

// The library, a matrix's layout, a product's description and a preference are each a pointer.
using Lt = void*;
using Layout = struct OpaqueLayout*;
using Desc = struct OpaqueDesc*;
using Pref = struct OpaquePref*;
hipblasStatus_t hipblasLtCreate(Lt*), hipblasLtDestroy(Lt),
    hipblasLtMatrixLayoutCreate(Layout*, hipDataType, uint64_t, uint64_t, int64_t),
    hipblasLtMatrixLayoutSetAttribute(Layout, hipblasLtMatrixLayoutAttribute_t, const void*, size_t),
    hipblasLtMatrixLayoutDestroy(Layout),
    hipblasLtMatmulDescCreate(Desc*, hipblasComputeType_t, hipDataType),
    hipblasLtMatmulDescSetAttribute(Desc, hipblasLtMatmulDescAttributes_t, const void*, size_t),
    hipblasLtMatmulDescDestroy(Desc),
    hipblasLtMatmulPreferenceCreate(Pref*),
    hipblasLtMatmulPreferenceSetAttribute(Pref, hipblasLtMatmulPreferenceAttributes_t, const void*, size_t),
    hipblasLtMatmulPreferenceDestroy(Pref),
    hipblasLtMatmulAlgoGetHeuristic(Lt, Desc, Layout, Layout, Layout, Layout, Pref, int, hipblasLtMatmulHeuristicResult_t*, int*),
    hipblasLtMatmul(Lt, Desc, const void*, const void*, Layout, const void*, Layout, const void*, const void*, Layout, void*,
                    Layout, const hipblasLtMatmulAlgo_t*, void*, size_t, hipStream_t);
