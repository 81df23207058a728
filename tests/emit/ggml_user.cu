// What examples/ggml/mma.cuh needs of ggml, and a kernel that uses each of its functions.
#include <stdint.h>
#if defined(__HIP__)
struct half2 {
  _Float16 x, y;
};
struct nv_bfloat162 {
  uint16_t x, y;
};
#define __device__ __attribute__((device))
__device__ half2 __lows2half2(half2 a, half2 b) { return {a.x, b.x}; }
__device__ half2 __highs2half2(half2 a, half2 b) { return {a.y, b.y}; }
struct ThreadIndex {
  __device__ operator uint32_t() const { return __builtin_amdgcn_workitem_id_x(); }
};
constexpr struct {
  ThreadIndex x;
} threadIdx{};
#define GGML_USE_HIP
#define __CUDA_ARCH__ 1300
#if defined(__GFX11__)
#define RDNA3
#define AMD_WMMA_AVAILABLE
#else
#define AMD_MFMA_AVAILABLE
#endif
#else
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define TURING_MMA_AVAILABLE
#if __CUDA_ARCH__ >= 800
#define AMPERE_MMA_AVAILABLE
#endif
#endif
#define GGML_UNUSED(x) (void)(x)
#define NO_DEVICE_CODE __builtin_trap()
enum ggml_type { GGML_TYPE_MXFP4, GGML_TYPE_NVFP4 };

#include "mma.cuh"

using namespace ggml_cuda_mma;
constexpr data_layout input = adapter::input_layout;

template <class Tile, class T>
MMAGEN_DEVICE Tile loaded() {
  Tile t;
  load_ldmatrix(t, &mmagen::dynamic_shared<T>(), 16);
  return t;
}

template <class Tile, class T>
MMAGEN_DEVICE void store(const Tile& t, T* out) {
  static_assert(Tile::supported());
  for (int l = 0; l < t.ne; ++l) out[t.get_i(l) * t.J + t.get_j(l)] = t.x[l];
}

#if defined(__HIP__)
constexpr int n = 16;
#else
constexpr int n = 8;
#endif

extern "C" MMAGEN_KERNEL(64) void user(int* integers, float* floats, half2* halves) {
  tile<16, n, int> counts;
  mma(counts, loaded<tile<16, 4, int, input>, int>(), loaded<tile<n, 4, int, input>, int>());
  tile<n, 8, int, input> bytes;
  load_generic(bytes, integers, 8);
  mma(counts, loaded<tile<16, 8, int, input>, int>(), bytes);
  store(counts, integers);

  const auto keys = loaded<tile<16, 8, half2, input>, half2>();
  tile<16, 16, float> scores;
  mma(scores, keys, keys);
  store(scores, floats);
#if defined(__HIP__)
  tile<32, 8, half2, input> values;
  load_ldmatrix_trans(values, &mmagen::dynamic_shared<half2>(), 16);
#if defined(RDNA3)
  tile<16, 16, half2> output;
  mma(output, values, get_half2(scores));
  store(output, halves);
#else
  tile<16, 16, half2, DATA_LAYOUT_I_MAJOR_SCRAMBLED> output;
  mma(output, values, get_half2(scores));
  store(unscramble(output), halves);
#endif
#else
  tile<16, 8, half2> values;
  load_ldmatrix_trans(values, &mmagen::dynamic_shared<half2>(), 16);
  tile<16, 8, float> few;
  mma(few, keys, loaded<tile<8, 8, half2>, half2>());
#if __CUDA_ARCH__ >= 1200
  const auto nibbles = loaded<tile<16, 8, int>, int>();
  mma_block_scaled_fp4<GGML_TYPE_MXFP4>(few, nibbles, bytes, 1, 2);
  mma_block_scaled_fp4<GGML_TYPE_NVFP4>(few, nibbles, bytes, 3, 4);
#endif
  tile<16, 4, half2> output;
  mma(output, values, get_transposed(get_half2(few)));
  store(output, halves);
#endif
}

// Only the compiler for Blackwell can prove what follows.
#if !defined(__HIP__) && __CUDA_ARCH__ >= 1200
template <class Tile, class Fragment, int per_word, bool turned = false>
MMAGEN_DEVICE void check_places() {
  const int lane = threadIdx.x;
#pragma unroll
  for (int l = 0; l < Tile::ne; ++l) {
    const int row = Fragment::row(l * per_word, lane), col = Fragment::col(l * per_word, lane);
    if (Tile::get_i(l) != (turned ? col : row) || Tile::get_j(l) != (turned ? row : col) / per_word)
      __trap();
  }
}

// The compiler drops each trap if a tile's words lie where its fragment has them.
extern "C" MMAGEN_KERNEL(32) void places() {
  __builtin_assume(threadIdx.x < 32);
  check_places<tile<8, 4, int>, s8_16x8x16::b_frag, 4, true>();
  check_places<tile<8, 8, half2>, f16_16x8x16::b_frag, 2, true>();
  check_places<tile<16, 4, half2>, f16_f16_16x8x16::c_frag, 2>();
  check_places<tile<16, 8, half2>, f16_16x8x16::a_frag, 2>();
  check_places<tile<16, 8, int>, s8_16x8x32::c_frag, 1>();
  check_places<tile<16, 16, float>, f16_16x16x16::c_frag, 1>();
}
#endif
