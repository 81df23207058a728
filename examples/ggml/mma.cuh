// ggml's interface to tensor cores, on the header of specs/ggml_tiles.json. It takes the place of
// src/ggml-cuda/mma.cuh, with that header beside it:
//
//   mmagen --spec specs/ggml_tiles.json -o ggml_tiles.hpp
//
// A tile<I, J, T> is I x J words. It has no role, so each function here says which fragment it is.
//
// On NVIDIA, ggml's kernels should compile to the code that they have on ggml's own file. It sizes
// attention's grid by the kernel's registers, and on another grid the sums have another order.
#pragma once

#include <type_traits>

#include "common.cuh"

// ggml defines this for HIP too, where the header would take it for NVIDIA's.
#if defined(GGML_USE_HIP)
#pragma push_macro("__CUDA_ARCH__")
#undef __CUDA_ARCH__
#endif
#include "ggml_tiles.hpp"
#if defined(GGML_USE_HIP)
#pragma pop_macro("__CUDA_ARCH__")
#endif

namespace ggml_cuda_mma {

enum data_layout {
  DATA_LAYOUT_I_MAJOR,
  DATA_LAYOUT_J_MAJOR,
  DATA_LAYOUT_I_MAJOR_MIRRORED,
  DATA_LAYOUT_J_MAJOR_MIRRORED,
  DATA_LAYOUT_I_MAJOR_SCRAMBLED,
};

namespace adapter {

#if defined(AMD_MFMA_AVAILABLE) || defined(AMD_WMMA_AVAILABLE)
inline constexpr bool on_amd = true;
#else
inline constexpr bool on_amd = false;
#endif
#if defined(VOLTA_MMA_AVAILABLE) || defined(RDNA3)
inline constexpr data_layout input_layout = DATA_LAYOUT_I_MAJOR_MIRRORED;
#else
inline constexpr data_layout input_layout = DATA_LAYOUT_I_MAJOR;
#endif

// A fragment in words, which have `per_word` elements along J. If `turned`, I is its columns.
template <class Fragment, int per_word = 1, bool turned = false>
struct words_of {
  static constexpr bool supported = Fragment::supported;
  static constexpr int count = Fragment::size / per_word;
  MMAGEN_DEVICE static int i(int word) { return own<!turned, 1>(word); }
  MMAGEN_DEVICE static int j(int word) { return own<turned, per_word>(word); }

  template <bool rows, int unit>
  MMAGEN_DEVICE static int own(int word) {
    const auto at = [](int slot, uint32_t lane) {
      return uint32_t(rows ? Fragment::row(slot, lane) : Fragment::col(slot, lane)) / unit;
    };
    const uint32_t lane = threadIdx.x;
#if defined(TURING_MMA_AVAILABLE)
    // These maps are linear in a lane's quad and its place there, which leaves no mask. A bound on
    // the lane would do that too, but would change the code of the whole kernel.
    return at(word * per_word, 0) + lane / 4 * at(0, 4) + lane % 4 * at(0, 1);
#else
    // The bound lets the compiler drop the masks, as it does with the lane's own register.
    __builtin_assume(lane < (on_amd ? 64 : 32));
    return at(word * per_word, lane);
#endif
  }
};

// Two tiles, with the even and the odd rows.
template <class Half>
struct interleaved {
  static constexpr bool supported = Half::supported;
  static constexpr int count = 2 * Half::count;
  MMAGEN_DEVICE static int i(int word) {
    return 2 * Half::i(word % Half::count) + word / Half::count;
  }
  MMAGEN_DEVICE static int j(int word) { return Half::j(word % Half::count); }
};

// Two tiles, one below the other.
template <class Half>
struct stacked {
  static constexpr bool supported = Half::supported;
  static constexpr int count = 2 * Half::count;
  MMAGEN_DEVICE static int i(int word) {
    return Half::i(word % Half::count) + word / Half::count * 16;
  }
  MMAGEN_DEVICE static int j(int word) { return Half::j(word % Half::count); }
};

template <int words>
struct absent {
  static constexpr bool supported = false;
  static constexpr int count = words;
  MMAGEN_DEVICE static int i(int) { return 0; }
  MMAGEN_DEVICE static int j(int) { return 0; }
};

// Where a tile's words lie. ggml's kernels ask whether a shape is supported, and leave the types
// that a GPU cannot multiply to the host.
template <int I, int J, class T, data_layout layout>
constexpr auto places() {
  constexpr bool is_pair = !std::is_arithmetic_v<T>;
  using A16 = words_of<f16_16x16x16::a_frag, 2>;
  using C16 = f16_16x16x16::c_frag;
#if defined(AMD_MFMA_AVAILABLE) || defined(AMD_WMMA_AVAILABLE)
  if constexpr (I == 16 && J == 16) return words_of<C16, 1, layout == DATA_LAYOUT_J_MAJOR>{};
  else if constexpr (I == 32 && J == 8 && is_pair) return interleaved<A16>{};
  else if constexpr (I == 16 && J == 8 && is_pair) return A16{};
  else if constexpr (I == 16 && J == 8 && std::is_same_v<T, float>)
    return words_of<tf32_16x16x8::a_frag>{};
  else if constexpr (I == 16 && J == 8) return words_of<s8_16x16x32::a_frag, 4>{};
  else if constexpr (I == 16 && J == 4 && !is_pair) return words_of<s8_16x16x16::a_frag, 4>{};
#elif defined(VOLTA_MMA_AVAILABLE)
  if constexpr (I == 32 && J == 8 && !is_pair) return words_of<f16_32x8x8::c_frag>{};
  else if constexpr (I == 32 && J == 4 && is_pair) return words_of<f16_32x8x8::a_frag, 2>{};
  else if constexpr (I == 8 && J == 4 && layout == DATA_LAYOUT_I_MAJOR_MIRRORED)
    return words_of<f16_32x8x8::b_frag, 2, true>{};
  else if constexpr (I == 8 && J == 4 && layout == DATA_LAYOUT_J_MAJOR_MIRRORED)
    return words_of<f16_f16_32x8x8_b_row::b_frag, 2>{};
#else
  if constexpr (I == 8 && J == 4) return words_of<s8_16x8x16::b_frag, 4, true>{};
  else if constexpr (I == 8 && J == 8) return words_of<f16_16x8x16::b_frag, 2, true>{};
  else if constexpr (I == 16 && J == 4) return words_of<s8_16x8x16::a_frag, 4>{};
  else if constexpr (I == 16 && J == 8 && is_pair) return A16{};
  else if constexpr (I == 16 && J == 8) return words_of<f16_16x8x16::c_frag>{};
  else if constexpr (I == 16 && J == 16 && !is_pair) return words_of<C16>{};
  else if constexpr (I == 32 && J == 8) return stacked<decltype(places<16, 8, T, layout>())>{};
#endif
  else return absent<(I * J + 31) / 32>{};
}

// ggml makes a tile's first pair from floats. nvcc does not fold that, and allots registers by it.
template <class T>
MMAGEN_DEVICE T first_zero() {
  if constexpr (on_amd || std::is_arithmetic_v<T>) return T{};
  else return T{0.0f, 0.0f};
}

}  // namespace adapter

static constexpr __device__ data_layout get_input_data_layout() { return adapter::input_layout; }

template <int I_, int J_, typename T, data_layout layout = DATA_LAYOUT_I_MAJOR>
struct tile {
  using places = decltype(adapter::places<I_, J_, T, layout>());
  static constexpr int I = I_, J = J_, ne = places::count;
  static constexpr data_layout dl = layout;

  T x[ne] = {adapter::first_zero<T>()};

  static constexpr __device__ bool supported() { return places::supported; }
  MMAGEN_DEVICE static int get_i(int l) { return places::i(l); }
  MMAGEN_DEVICE static int get_j(int l) { return places::j(l); }
};

namespace adapter {

// Words move as integers, or nvcc would take each pair of halves apart. A loop here, though it
// unrolls, would change how the caller's loops are optimised.
template <int count>
MMAGEN_DEVICE void copy_words(void* to, const void* from) {
  using Word = mmagen::alias<uint32_t>;
  if constexpr (count > 0) {
    copy_words<count - 1>(to, from);
    static_cast<Word*>(to)[count - 1] = static_cast<const Word*>(from)[count - 1];
  }
}

// A tile that this GPU lacks has another size than its fragment, whose functions then trap.
template <class Fragment>
inline constexpr int words_in = Fragment::supported ? sizeof(Fragment) / 4 : 0;
template <class Word, int count>
inline constexpr int words_in<mmagen::registers<Word, count>> = count;

template <class Fragment>
MMAGEN_DEVICE Fragment read(const void* words) {
  Fragment fragment{};
  copy_words<words_in<Fragment>>(fragment.regs, words);
  return fragment;
}

template <class Fragment>
MMAGEN_DEVICE void write(void* words, const Fragment& fragment) {
  copy_words<words_in<Fragment>>(words, fragment.regs);
}

// From Ampere on each tile is one instruction, which is called without the loops of `mma`.
#if defined(AMPERE_MMA_AVAILABLE)
#define MMAGEN_GGML_PRODUCT(spec)                                                        \
  static_assert(spec::steps_m * spec::steps_n * spec::steps_k == 1);                     \
  using a = spec::a_part;                                                                \
  using b = spec::b_part;                                                                \
  using c = spec::c_part;                                                                \
  MMAGEN_DEVICE static void mma(c& d, const a& x, const b& y) { spec::multiply_parts(d, x, y, d); }
#else
#define MMAGEN_GGML_PRODUCT(spec)                                                        \
  using a = spec::a_frag;                                                                \
  using b = spec::b_frag;                                                                \
  using c = spec::c_frag;                                                                \
  template <class... Operands>                                                           \
  MMAGEN_DEVICE static void mma(c& d, const Operands&... each) { spec::mma(d, each..., d); }
#endif

// A spec's functions, under names that a template can choose among.
#define MMAGEN_GGML_SPEC(name, spec)                                                     \
  struct name {                                                                          \
    static constexpr int rows = spec::c_frag::rows, cols = spec::c_frag::cols;           \
    MMAGEN_GGML_PRODUCT(spec)                                                            \
    template <class... Arguments>                                                        \
    MMAGEN_DEVICE static void load_shared(Arguments&&... each) {                         \
      spec::load_shared(each...);                                                        \
    }                                                                                    \
    template <class... Arguments>                                                        \
    MMAGEN_DEVICE static void load_aligned(Arguments&&... each) {                        \
      spec::load_aligned(each...);                                                       \
    }                                                                                    \
  };
#if defined(AMD_MFMA_AVAILABLE) || defined(AMD_WMMA_AVAILABLE)
MMAGEN_GGML_SPEC(short_bytes, s8_16x16x16)
MMAGEN_GGML_SPEC(bytes, s8_16x16x32)
MMAGEN_GGML_SPEC(floats, tf32_16x16x8)
MMAGEN_GGML_SPEC(brain_halves, bf16_16x16x16)
MMAGEN_GGML_SPEC(halves, f16_16x16x16)
MMAGEN_GGML_SPEC(only_halves, f16_f16_16x16x16)
#else
MMAGEN_GGML_SPEC(short_bytes, s8_16x8x16)
MMAGEN_GGML_SPEC(bytes, s8_16x8x32)
MMAGEN_GGML_SPEC(floats, tf32_16x8x8)
MMAGEN_GGML_SPEC(brain_halves, bf16_16x8x16)
#if defined(VOLTA_MMA_AVAILABLE)
MMAGEN_GGML_SPEC(halves, f16_32x8x8)
MMAGEN_GGML_SPEC(only_halves, f16_f16_32x8x8_b_row)
#else
MMAGEN_GGML_SPEC(halves, f16_16x8x16)
MMAGEN_GGML_SPEC(only_halves, f16_f16_16x8x16)
#endif
#endif
#undef MMAGEN_GGML_SPEC
#undef MMAGEN_GGML_PRODUCT

// The spec that multiplies words of type T, `words` of them along K, into sums of type Sum.
template <class T, int words, class Sum = float>
using spec_for = std::conditional_t<
    std::is_same_v<T, int>, std::conditional_t<words == 4, short_bytes, bytes>,
    std::conditional_t<std::is_same_v<T, float>, floats,
                       std::conditional_t<std::is_same_v<Sum, half2>, only_halves,
                                          std::conditional_t<std::is_same_v<T, half2>, halves,
                                                             brain_halves>>>>;

// On AMD a tile's instruction takes B first, so this gives it ggml's operands in ggml's order.
template <class Spec>
MMAGEN_DEVICE void multiply(void* d, const void* a, const void* b) {
  auto sums = read<typename Spec::c>(d);
  const auto left = read<typename Spec::a>(on_amd ? b : a);
  const auto right = read<typename Spec::b>(on_amd ? a : b);
  Spec::mma(sums, left, right);
  write(d, sums);
}

#if defined(TURING_MMA_AVAILABLE)
// This takes a generic address, as ggml does. The header's load_shared has 32-bit ones, with which
// attention needs up to 90 registers fewer and gets another grid.
template <int I, int J, bool transposed>
MMAGEN_DEVICE void load_matrices(void* words, const void* memory, int stride) {
  static_assert((I == 8 || I == 16) && (J == 4 || J == 8), "no ldmatrix for this tile");
  const uint32_t lane = threadIdx.x;
  const uint32_t* row = static_cast<const uint32_t*>(memory) + lane % I * stride;
  if constexpr (J == 8) row += I == 8 ? lane / 8 * 4 % 8 : lane / 16 * 4;
  auto* x = static_cast<mmagen::alias<uint32_t>*>(words);
  if constexpr (transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[2]), "=r"(x[1]), "=r"(x[3]) : "l"(row) : "memory");
  } else if constexpr (I * J == 128) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3]) : "l"(row) : "memory");
  } else if constexpr (I * J == 64) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.b16 {%0, %1}, [%2];"
                 : "=r"(x[0]), "=r"(x[1]) : "l"(row) : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];"
                 : "=r"(x[0]) : "l"(row) : "memory");
  }
}
#else
// `order` is given only to transpose.
template <class Spec, class Fragment, class T, class... Order>
MMAGEN_DEVICE void load(T* words, const T* memory, int stride, Order... order) {
  using Element = typename Fragment::element;
  const auto* elements = reinterpret_cast<const Element*>(memory);
  stride *= int(sizeof(T) / sizeof(Element));
  Fragment fragment;
  if constexpr (sizeof...(order) == 0) Spec::load_aligned(fragment, elements, stride);
  else Spec::load_shared(fragment, elements, stride, order...);
  write(words, fragment);
}
#endif

}  // namespace adapter

template <int I, int J, typename T, data_layout dl>
MMAGEN_DEVICE void load_generic(tile<I, J, T, dl>& t, const T* __restrict__ memory, int stride) {
#pragma unroll
  for (int l = 0; l < t.ne; ++l) t.x[l] = memory[t.get_i(l) * stride + t.get_j(l)];
}

template <int I, int J, typename T, data_layout dl>
MMAGEN_DEVICE void load_ldmatrix(tile<I, J, T, dl>& t, const T* __restrict__ memory, int stride) {
#if defined(TURING_MMA_AVAILABLE)
  adapter::load_matrices<I, J, false>(t.x, memory, stride);
#else
  using Sum = std::conditional_t<dl == DATA_LAYOUT_J_MAJOR_MIRRORED, half2, float>;
  using Spec = adapter::spec_for<T, J, Sum>;
  using Fragment = std::conditional_t<I == 8, typename Spec::b, typename Spec::a>;
  adapter::load<Spec, Fragment>(t.x, memory, stride);
#endif
}

// Loads a tile whose I runs along the rows of `memory`.
template <int I, typename T, data_layout dl>
MMAGEN_DEVICE void load_ldmatrix_trans(tile<I, 8, T, dl>& t, const T* __restrict__ memory,
                                       int stride) {
  if constexpr (I == 32) {
    // A word has an element of an even row and of the next, and two words give two of each.
    constexpr int middle = tile<I, 8, T, dl>::ne / 2;
#pragma unroll
    for (int l = 0; l < middle; ++l) {
      const T* word = memory + 2 * t.get_j(l) * stride + t.get_i(l) / 2;
      t.x[l] = __lows2half2(word[0], word[stride]);
      t.x[middle + l] = __highs2half2(word[0], word[stride]);
    }
  } else {
#if defined(TURING_MMA_AVAILABLE)
    adapter::load_matrices<I, 8, true>(t.x, memory, stride);
#else
    using Spec = adapter::spec_for<T, 8>;
    adapter::load<Spec, typename Spec::a>(t.x, memory, stride, f16_16x16x16::col_major);
#endif
  }
}

// D += A B, where B is N x K.
template <int I, int J, int M, int N, int K, typename Sum, typename T, data_layout of_d,
          data_layout of_a, data_layout of_b>
MMAGEN_DEVICE void mma(tile<I, J, Sum, of_d>& d, const tile<M, K, T, of_a>& a,
                       const tile<N, K, T, of_b>& b) {
  using Spec = adapter::spec_for<T, K, Sum>;
  constexpr int half_of_d = tile<I, J, Sum, of_d>::ne / 2;
  constexpr int half_of_a = tile<M, K, T, of_a>::ne / 2;
  if constexpr (M == 32 && Spec::rows == 16 && adapter::input_layout != DATA_LAYOUT_I_MAJOR) {
    // RDNA3 sums into the low halves of its words. D has the odd rows' sums in the high ones.
    Sum odd[2 * half_of_d];
#pragma unroll
    for (int l = 0; l < d.ne; ++l) odd[l] = __highs2half2(d.x[l], d.x[l]);
    adapter::multiply<Spec>(d.x, a.x, b.x);
    adapter::multiply<Spec>(odd, a.x + half_of_a, b.x);
#pragma unroll
    for (int l = 0; l < d.ne; ++l) d.x[l] = __lows2half2(d.x[l], odd[l]);
  } else if constexpr (M == 32 && Spec::rows == 16) {
    adapter::multiply<Spec>(d.x, a.x, b.x);
    adapter::multiply<Spec>(d.x + half_of_d, a.x + half_of_a, b.x);
  } else if constexpr (N == 16 && Spec::cols == 8) {
    // B is held as an A is, so its words take turns between the two halves of N.
    const auto whole = adapter::read<typename Spec::a>(b.x);
    const uint32_t left[] = {whole.regs[0], whole.regs[2]};
    const uint32_t right[] = {whole.regs[1], whole.regs[3]};
    adapter::multiply<Spec>(d.x, a.x, left);
    adapter::multiply<Spec>(d.x + half_of_d, a.x, right);
  } else {
    adapter::multiply<Spec>(d.x, a.x, b.x);
  }
}

template <ggml_type type>
MMAGEN_DEVICE void mma_block_scaled_fp4(tile<16, 8, float>& d, const tile<16, 8, int>& a,
                                        const tile<8, 8, int>& b, uint32_t scale_a,
                                        uint32_t scale_b) {
  using adapter::read;
  auto sums = read<mxfp4_16x8x64::c_frag>(d.x);
  const auto left = read<mxfp4_16x8x64::a_frag>(a.x);
  const auto right = read<mxfp4_16x8x64::b_frag>(b.x);
  if constexpr (type == GGML_TYPE_MXFP4) {
    mxfp4_16x8x64::mma(sums, left, right, sums, {{scale_a}}, {{scale_b}});
  } else {
    nvfp4_16x8x64::mma(sums, left, right, sums, {{scale_a}}, {{scale_b}});
  }
  adapter::write(d.x, sums);
}

// Rounds sums, for the next product.
template <int I, int J>
MMAGEN_DEVICE auto get_half2(const tile<I, J, float>& sums) {
#if defined(TURING_MMA_AVAILABLE)
  // The pairs are in place. `convert` rounds two at once, and ptxas then allots other registers.
  tile<I, J / 2, half2> result;
#pragma unroll
  for (int l = 0; l < result.ne; ++l) result.x[l] = make_half2(sums.x[2 * l], sums.x[2 * l + 1]);
  return result;
#else
  const auto rounded = [&](auto result, auto to, auto from, auto convert) {
    convert(to, adapter::read<decltype(from)>(sums.x));
    adapter::write(result.x, to);
    return result;
  };
  if constexpr (I == 32) {
    return rounded(tile<I, J / 2, half2>{}, f16_32x8x8::a_frag{}, f16_32x8x8::c_frag{},
                   [](auto& to, const auto& from) { f16_32x8x8::convert(to, from); });
  } else {
    return rounded(tile<I, J / 2, half2, adapter::input_layout>{}, f16_16x16x16::a_frag{},
                   f16_16x16x16::c_frag{},
                   [](auto& to, const auto& from) { f16_16x16x16::convert(to, from); });
  }
#endif
}

MMAGEN_DEVICE tile<8, 8, half2> get_transposed(const tile<16, 4, half2>& sums) {
  tile<8, 8, half2> result;
#if defined(TURING_MMA_AVAILABLE)
  f16_f16_16x8x16::b_frag turned;
  f16_f16_16x8x16::convert(turned, adapter::read<f16_f16_16x8x16::c_frag>(sums.x));
  adapter::write(result.x, turned);
#else
  GGML_UNUSED(sums);
  NO_DEVICE_CODE;
#endif
  return result;
}

// The sums of a product with 32 rows of A are those of its even rows, and then of the odd ones.
MMAGEN_DEVICE tile<16, 16, half2> unscramble(
    const tile<16, 16, half2, DATA_LAYOUT_I_MAJOR_SCRAMBLED>& sums) {
  tile<16, 16, half2> result;
  constexpr int middle = tile<16, 16, half2>::ne / 2;
#pragma unroll
  for (int l = 0; l < result.ne; ++l) {
    const half2 even = sums.x[l / 2], odd = sums.x[middle + l / 2];
    result.x[l] = l % 2 == 0 ? __lows2half2(even, odd) : __highs2half2(even, odd);
  }
  return result;
}

}  // namespace ggml_cuda_mma
