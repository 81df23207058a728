// One product three ways: by hand, through an `mma` header (one), and through a `tile` header
// (tile).
__device__ void by_hand(const uint32_t (&a)[4], const uint32_t (&b)[2], float* d, int ldd) {
  const unsigned lane = threadIdx.x % 32;
  float c[4] = {};
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  float* first = d + int(lane / 4) * ldd + lane % 4 * 2;
  *reinterpret_cast<float2*>(first) = {c[0], c[1]};
  *reinterpret_cast<float2*>(first + 8 * ldd) = {c[2], c[3]};
}

__device__ void hand(const uint16_t* a, const uint16_t* b, float* d, int lda, int ldb, int ldd) {
  const unsigned lane = threadIdx.x % 32;
  const auto word = [](const uint16_t* at) { return *reinterpret_cast<const uint32_t*>(at); };
  a += int(lane / 4) * lda + lane % 4 * 2;
  b += int(lane / 4) * ldb + lane % 4 * 2;
  by_hand({word(a), word(a + 8 * lda), word(a + 8), word(a + 8 * lda + 8)}, {word(b), word(b + 8)},
          d, ldd);
}

#define THROUGH(space)                                                                     \
  __device__ void through_##space(const uint16_t* a, const uint16_t* b, float* d, int lda, \
                                  int ldb, int ldd) {                                      \
    space::a_frag x;                                                                       \
    space::b_frag y;                                                                       \
    space::c_frag sum{};                                                                   \
    space::load_aligned(x, a, lda);                                                        \
    space::load_aligned(y, b, ldb);                                                        \
    space::mma(sum, x, y, sum);                                                            \
    space::store_aligned(sum, d, ldd);                                                     \
  }
THROUGH(one)
THROUGH(tile)

#define KERNELS(name, function)                                                             \
  extern "C" __global__ void name##_fixed(const uint16_t* a, const uint16_t* b, float* d) { \
    function(a, b, d, 16, 16, 8);                                                           \
  }                                                                                         \
  extern "C" __global__ void name##_strided(const uint16_t* a, const uint16_t* b, float* d, \
                                            int lda, int ldb, int ldd) {                    \
    function(a, b, d, lda, ldb, ldd);                                                       \
  }
KERNELS(hand, hand)
KERNELS(one, through_one)
KERNELS(tile, through_tile)

extern __shared__ uint16_t lines[];
constexpr int padded = 24;

extern "C" __global__ void hand_shared(float* d) {
  const unsigned lane = threadIdx.x % 32;
  const auto row = [](unsigned index) { return uint32_t(__cvta_generic_to_shared(lines + index)); };
  uint32_t a[4], b[2];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
               : "r"(row(lane % 16 * padded + lane / 16 * 8)));
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
               : "=r"(b[0]), "=r"(b[1])
               : "r"(row((16 + lane % 8) * padded + lane / 8 % 2 * 8)));
  by_hand(a, b, d, 8);
}

extern "C" __global__ void tile_shared(float* d) {
  tile::a_frag x;
  tile::b_frag y;
  tile::c_frag sum{};
  tile::load_shared(x, lines, padded);
  tile::load_shared(y, lines + 16 * padded, padded);
  tile::mma(sum, x, y, sum);
  tile::store_aligned(sum, d, 8);
}
