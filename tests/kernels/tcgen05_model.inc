// A host model of the operations that a tcgen05 kernel uses. Its product knows only the mnemonic
// and the operands' bits, and finds the elements as the PTX ISA's descriptor tables and canonical
// layouts, and CUTLASS's fragments in tensor memory, say. It shares no code with mmagen.
#include <algorithm>
#include <array>
#include <cmath>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <typeindex>
#include <vector>

struct Index3 {
  uint32_t x, y, z;
};
thread_local Index3 threadIdx;
const Index3 blockDim{128, 1, 1};

namespace model {

void require(bool holds, const char* complaint) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", complaint);
  std::_Exit(1);
}

struct Block {
  std::vector<uint8_t> shared = std::vector<uint8_t>(64 * 1024, 0x5b);
  std::vector<uint32_t> tensor = std::vector<uint32_t>(128 * 512, 0x5b5b5b5b);
  uint32_t first_column = 0;
  uint32_t columns = 0;
  bool committed = false;

  uint32_t& cell(uint32_t address, uint32_t lane, uint32_t column) {
    column += address & 0xffff;
    require(column - first_column < columns, "a column outside the allocation");
    return tensor.at(((address >> 16) + lane) * 512 + column);
  }
  /// From the bits of a lane, counted from `address`.
  uint32_t bits(uint32_t address, int lane, int first, int count) {
    return (cell(address, lane, first / 32) >> (first % 32)) & (~0u >> (32 - count));
  }
};

struct Cluster {
  std::vector<Block> blocks;
  std::map<std::type_index, uint32_t> shared_addresses;
  uint32_t shared_end = 1024;  // Dynamic shared memory comes first.
  size_t arrived = 0;
  int round = 0;
} cluster;
std::mutex mutex;
std::condition_variable changed;
thread_local uint32_t rank;

Block& block() { return cluster.blocks[rank]; }
uint32_t rank_in_cluster() { return rank; }
uint32_t dynamic_shared() { return 0; }
void fence_async_shared() {}
void fence_barrier_init() {}
void fence_before_sync() {}
void fence_after_sync() {}
void stop_allocating() {}

void sync_cluster() {
  std::unique_lock lock(mutex);
  const int round = cluster.round;
  if (++cluster.arrived == 128 * cluster.blocks.size()) {
    cluster.arrived = 0;
    ++cluster.round;
    changed.notify_all();
  }
  changed.wait(lock, [&] { return cluster.round != round; });
}

/// A kernel's shared variables all differ in type.
template <class T>
uint32_t shared_address(T* /*variable*/) {
  const std::lock_guard lock(mutex);
  const auto [place, is_new] = cluster.shared_addresses.emplace(typeid(T), cluster.shared_end);
  if (is_new) cluster.shared_end += (sizeof(T) + 1023) / 1024 * 1024;
  return place->second;
}

void store(uint32_t address, uint32_t x, int bytes) {
  std::memcpy(&block().shared.at(address), &x, bytes);
}
void store_shared_b8(uint32_t address, uint32_t x) { store(address, x, 1); }
void store_shared_b16(uint32_t address, uint32_t x) { store(address, x, 2); }
void store_shared_b32(uint32_t address, uint32_t x) { store(address, x, 4); }

void allocate(uint32_t slot, uint32_t columns) {
  if (threadIdx.x != 0) return;
  require(columns >= 32 && columns <= 512 && (columns & (columns - 1)) == 0, "a bad column count");
  block().columns = columns;
  block().first_column = 512 - columns;
  store(slot, block().first_column, 4);
}

uint32_t allocated(uint32_t slot) {
  uint32_t address = 0;
  std::memcpy(&address, &block().shared.at(slot), 4);
  return address;
}

void release(uint32_t address, uint32_t columns) {
  if (threadIdx.x != 0) return;
  require(address == block().first_column && columns == block().columns, "a wrong release");
  block().columns = 0;
}

void barrier_init(uint32_t /*barrier*/, uint32_t arrivals) {
  require(arrivals == 1, "a stuck barrier");
}

void tcgen05_commit(uint32_t /*barrier*/, uint32_t mask = 1) {
  const std::lock_guard lock(mutex);
  require(mask + 1 == 1u << cluster.blocks.size(), "a block is left waiting");
  for (Block& each : cluster.blocks) each.committed = true;
  changed.notify_all();
}

void barrier_wait(uint32_t /*barrier*/, uint32_t parity) {
  require(parity == 0, "a wait for the wrong phase");
  std::unique_lock lock(mutex);
  changed.wait(lock, [] { return block().committed; });
}

uint32_t* own_cell(uint32_t address, size_t column) {
  require(address >> 16 == threadIdx.x / 32 * 32, "another warp's lanes");
  return &block().cell(address, threadIdx.x % 32, column);
}

template <class Fragment>
void tcgen05_st(const Fragment& fragment, uint32_t address) {
  for (size_t i = 0; i < std::size(fragment.regs); ++i)
    std::memcpy(own_cell(address, i), &fragment.regs[i], 4);
}

template <class Fragment>
void tcgen05_ld(Fragment& fragment, uint32_t address) {
  for (size_t i = 0; i < std::size(fragment.regs); ++i)
    std::memcpy(&fragment.regs[i], own_cell(address, i), 4);
}

/// A float with a sign, or an integer if it has no exponent. The tests use no NaN or infinity.
struct Format {
  int bits;
  int exponent_bits;
  bool is_signed = true;

  int fraction_bits() const { return bits - 1 - exponent_bits; }
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }

  double decode(uint32_t code) const {
    const bool negative = is_signed && (code >> (bits - 1) & 1) != 0;
    if (exponent_bits == 0) return code - (negative ? std::ldexp(1, bits) : 0);
    const int exponent = code >> fraction_bits() & ((1 << exponent_bits) - 1);
    const double fraction = std::ldexp(code & ((1 << fraction_bits()) - 1), -fraction_bits());
    return std::ldexp(fraction + (exponent != 0), std::max(exponent, 1) - bias()) *
           (negative ? -1 : 1);
  }

  /// Of an integer that the format holds exactly.
  uint32_t encode(double value) const {
    if (exponent_bits == 0 || value == 0) return static_cast<int32_t>(value);
    const int exponent = std::ilogb(value);
    const auto fraction =
        static_cast<uint32_t>(std::ldexp(std::abs(value), fraction_bits() - exponent));
    return (value < 0 ? 1u << (bits - 1) : 0) + ((exponent + bias() - 1u) << fraction_bits()) +
           fraction;
  }
};

uint32_t field(uint64_t word, int first, int count) { return word >> first & ((1u << count) - 1); }

/// The element at (`mn`, `k`) of a tile in which an element has `room` bits.
uint32_t shared_element(Block& in, uint64_t descriptor, bool transposed, int room, int bits, int mn,
                        int k) {
  require(field(descriptor, 46, 15) == 1, "bad fixed bits in a shared-memory descriptor");
  const uint32_t leading = field(descriptor, 16, 14) * 16;
  const uint32_t stride = field(descriptor, 32, 14) * 16;
  const uint32_t mode = field(descriptor, 61, 3);
  require((mode == 1) == (transposed && room == 32), "32-byte atoms are for transposed tf32");
  const uint32_t chunks = std::array{1, 8, 8, 0, 4, 0, 2, 0}[mode];
  const uint32_t group = mode == 1 ? 4 : 8;
  const int per_chunk = 128 / room;
  const uint32_t line = transposed ? k : mn;
  const uint32_t along = transposed ? mn : k;
  const uint32_t chunk = along / per_chunk;
  const bool swapped = transposed && mode == 0;
  uint32_t address = field(descriptor, 0, 14) * 16 + (line % group * chunks + chunk % chunks) * 16 +
                     line / group * (swapped ? leading : stride) +
                     chunk / chunks * (swapped ? stride : leading);
  address ^= mode == 1 ? field(address, 7, 2) << 5 : (address >> 7) % chunks << 4;
  const uint32_t bit = along % per_chunk * bits;
  uint64_t word = 0;
  std::memcpy(&word, &in.shared.at(address + bit / 8), 8);
  return word >> (bit % 8) & (~0u >> (32 - bits));
}

struct Product {
  std::string mnemonic;
  uint32_t d;
  bool a_in_tensor;
  uint64_t a, b;
  uint32_t descriptor;
  std::vector<uint32_t> addresses;  // Of the metadata, then the scales.

  bool says(const char* part) const { return mnemonic.find(part) != std::string::npos; }
  const bool scaled = says("block_scale");
  const bool sparse = field(descriptor, 2, 1) != 0;
  const int pair = says("cta_group::2") ? 2 : 1;
  const int room = room_of_an_element();
  const int rows = (scaled ? field(descriptor, 27, 2) * 128 : field(descriptor, 24, 5) * 16) / pair;
  const int n = field(descriptor, 17, 6) * 8;
  const int stored_k = field(descriptor, 31, 1) != 0 ? 96 : 256 / room;
  const bool half = rows == 64 && !says(".ws") && (pair == 1 || sparse);
  const int columns = half ? n : n * rows / 128;
  const int scale_block = says("block16") ? 16 : 32;
  const Format a_format = input_format(field(descriptor, 7, 3));
  const Format b_format = input_format(field(descriptor, 10, 3));

  int room_of_an_element() const {
    if (says("mxf4")) return 4;
    if (says("tf32")) return 32;
    return says("f16") ? 16 : 8;
  }

  Format input_format(uint32_t code) const {
    if (says("i8")) return {8, 0, code == 1};
    if (room == 4) return std::map<uint32_t, Format>{{1, {4, 2}}}.at(code);
    if (room > 8) return std::array<Format, 3>{{{16, 5}, {16, 8}, {32, 8}}}.at(code);
    return std::map<uint32_t, Format>{
        {0, {8, 4}}, {1, {8, 5}}, {3, {6, 2}}, {4, {6, 3}}, {5, {4, 2}}}
        .at(code);
  }

  double a_at(Block& in, int lane, int row, int i) const {
    const int offset = a_format.bits == 4 && room == 8 ? 2 : 0;
    return a_format.decode(
        a_in_tensor ? in.bits(a, lane, i * room + offset, a_format.bits)
                    : shared_element(in, a, field(descriptor, 15, 1), room, a_format.bits, row, i));
  }

  double b_at(int k, int col) const {
    return b_format.decode(shared_element(cluster.blocks[col / (n / pair)], b,
                                          field(descriptor, 16, 1), room, b_format.bits,
                                          col % (n / pair), k));
  }

  /// The k of a row's stored element `i`.
  int k_of(Block& in, int lane, int i) const {
    if (!sparse) return i;
    if (room == 4) return i / 4 * 8 + in.bits(addresses[0], lane, i / 2 * 2, 2) * 2 + i % 2;
    if (room == 8) return i / 2 * 4 + in.bits(addresses[0], lane, i * 2, 2);
    const int width = room / 8;
    const int bit = i * width;
    const uint32_t index = in.bits(addresses[0] + field(descriptor, 0, 2),
                                   (lane & ~8) + bit / 16 * 8, bit % 16 + (lane & 8) * 2, width);
    if (room == 16) return i / 2 * 4 + index;
    require(index == 0b0100 || index == 0b1110, "bad tf32 metadata");
    return i * 2 + (index == 0b1110);
  }

  double scale(Block& in, uint32_t address, int lane, int line, int lines, int byte) const {
    const uint32_t code = in.bits(address + line / 32 + byte / 4 * (lines / 32),
                                  lane / 32 * 32 + line % 32, byte % 4 * 8, 8);
    return field(descriptor, 23, 1) != 0 ? std::ldexp(1, code - 127) : Format{8, 4}.decode(code);
  }

  void compute(Block& in, int row, int col, bool accumulate) const {
    const int lane = half ? row % 16 + row / 16 * 32 : row + col / columns * rows;
    const Format format =
        std::array<Format, 3>{{{16, 5}, {32, 8}, {32, 0}}}.at(scaled ? 1 : field(descriptor, 4, 2));
    uint32_t& cell = in.cell(d, lane, col % columns);
    double sum = accumulate ? format.decode(cell) : 0;
    for (int i = 0; i < stored_k; ++i) {
      double term = a_at(in, lane, row, i) * b_at(k_of(in, lane, i), col);
      if (scaled) {
        term *= scale(in, addresses.at(sparse), lane, row, rows,
                      field(descriptor, 29, 2) + i / scale_block) *
                scale(in, addresses.at(sparse + 1), lane, col % columns, (n + 127) / 128 * 128,
                      field(descriptor, 4, 2) + i / scale_block);
      }
      sum += term;
    }
    cell = format.encode(sum);
  }
};

template <class A, class... Addresses>
void tcgen05_mma(const char* mnemonic, uint32_t d, A a, uint64_t b, uint32_t descriptor,
                 bool accumulate, Addresses... addresses) {
  const Product product{mnemonic, d, sizeof a == 4, a, b, descriptor, {addresses...}};
  require(rank == 0 && product.sparse == product.says(".sp"), "a wrong block or sparsity bit");
  for (int i = 0; i < product.pair * product.rows * product.n; ++i) {
    const int row = i / product.n;
    product.compute(cluster.blocks.at(row / product.rows), row % product.rows, i % product.n,
                    accumulate);
  }
}

/// A file's bytes, as a pointer to whatever a kernel takes.
struct Buffer {
  std::vector<char> bytes;
  Buffer(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    bytes.assign(std::istreambuf_iterator<char>(file), {});
  }
  template <class T>
  operator T*() {
    return reinterpret_cast<T*>(bytes.data());
  }
};

template <class Kernel>
void launch(uint32_t blocks, const Kernel& kernel) {
  cluster = {};
  cluster.blocks.resize(blocks);
  std::vector<std::thread> threads;
  for (uint32_t i = 0; i < 128 * blocks; ++i) {
    threads.emplace_back([&kernel, i] {
      rank = i / 128;
      threadIdx = {i % 128, 0, 0};
      kernel();
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const Block& each : cluster.blocks)
    require(each.columns == 0, "tensor memory is not released");
}

}  // namespace model

#define __CUDA_ARCH_FEAT_SM100_ALL
#define __global__
#define __shared__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __cvta_generic_to_shared model::shared_address
#define __syncthreads model::sync_cluster
#define __syncwarp() (void)0
