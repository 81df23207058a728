// Loads and stores of values, vectors and 8 x 8 matrices.
#include <cstring>

#include "sim/ops/ops.hpp"
#include "support/arithmetic.hpp"

namespace mmagen::sim::ops {
namespace {

using enum ir::Meaning;
using Bytes = std::array<std::uint8_t, SharedTile::chunk_bytes>;

/// The values of an access, whose address is its first parameter if it stores, else its last.
class Values {
 public:
  Values(const Call& call, bool stores)
      : call_(call), first_(stores ? 1 : 0), addresses_(call[stores ? 0 : count()]) {}

  [[nodiscard]] std::size_t count() const { return call_.parameters() - 1; }
  [[nodiscard]] Source addresses() const { return addresses_; }
  [[nodiscard]] Word get(std::size_t i, int lane) const { return call_[first_ + i][lane]; }
  void set(std::size_t i, int lane, Word word) const {
    call_.warp.registers.write(call_.slot(first_ + i))(0, lane) = word;
  }

 private:
  const Call& call_;
  std::size_t first_;
  Source addresses_;
};

void move_vectors(const Call& call, bool stores, bool shared) {
  const Values values(call, stores);
  const auto each = static_cast<std::size_t>(call.operation.number);
  const std::size_t size = values.count() * each;
  if (shared) call.count_banks(values.addresses(), static_cast<int>(size));
  GlobalMemory& global = call.cluster.launch.global;
  const Path path = call.operation.meaning == load_from_l2 ? Path::l2 : Path::plain;
  for (const int lane : call.lanes()) {
    const Word address = values.addresses()[lane];
    const Agent agent = call.agent(lane);
    Bytes storage{};
    const std::span bytes = std::span(storage).first(size);
    if (!stores)
      shared ? call.block.shared.read(agent, address, bytes, size)
             : global.read(call.in_global(agent, path), address, bytes, size);
    for (std::size_t i = 0; i < values.count(); ++i) {
      Word word = stores ? values.get(i, lane) : 0;
      if (stores) {
        std::memcpy(&bytes[i * each], &word, each);
      } else {
        std::memcpy(&word, &bytes[i * each], each);
        values.set(i, lane, word);
      }
    }
    if (stores)
      shared ? call.block.shared.write(agent, address, bytes, size)
             : global.write(call.in_global(agent), address, bytes, size);
  }
}

void count(const Call& call) {
  call.give([&](int lane) {
    return call.cluster.launch.global.count_in(
        call.in_global(call.agent(lane, Stream::count), Path::count), call.warp.timeline,
        call["counter"][lane]);
  });
}

void load_one(const Call& call) {
  const int size = bits_of(call.result_type().scalar) / 8;
  const Source addresses = call[0];
  call.count_banks(addresses, size);
  call.give([&](int lane) {
    Word word = 0;
    call.block.shared.read(call.agent(lane), addresses[lane],
                           low_bytes(word, static_cast<std::size_t>(size)),
                           static_cast<Word>(size));
    return word;
  });
}

/// One 8 x 8 matrix of ldmatrix or stmatrix, row by row. The lanes' registers hold its elements in
/// the same order, or transposed.
using Square = std::array<std::uint16_t, 64>;

Square as_held(const Square& square, Order order) {
  Square held = square;
  for (std::size_t i = 0; i < held.size() && order == Order::col; ++i)
    held.at(i) = square.at(i % 8 * 8 + i / 8);
  return held;
}

std::span<std::uint8_t> row_of(Square& square, std::size_t row) {
  return {reinterpret_cast<std::uint8_t*>(&square.at(8 * row)), sizeof(Bytes)};
}

void move_matrices(const Call& call, bool stores) {
  call.require_whole_warp();
  const Values values(call, stores);
  const Agent agent = call.agent(Access::whole_warp);
  const Order order = call.operation.order;
  call.count_banks(values.addresses(), sizeof(Bytes),
                   {low_bits(8 * static_cast<int>(values.count()))});
  for (std::size_t i = 0; i < values.count(); ++i) {
    const auto address = [&](std::size_t row) {
      return values.addresses()[static_cast<int>(8 * i + row)];
    };
    std::array<std::uint32_t, 32> words{};
    Square square{};
    if (stores) {
      for (const int lane : call.lanes())
        words.at(static_cast<std::size_t>(lane)) = static_cast<std::uint32_t>(values.get(i, lane));
      square = as_held(std::bit_cast<Square>(words), order);
      for (std::size_t row = 0; row < 8; ++row)
        call.block.shared.write(agent, address(row), row_of(square, row), sizeof(Bytes));
    } else {
      for (std::size_t row = 0; row < 8; ++row)
        call.block.shared.read(agent, address(row), row_of(square, row), sizeof(Bytes));
      words = std::bit_cast<decltype(words)>(as_held(square, order));
      for (const int lane : call.lanes())
        values.set(i, lane, words.at(static_cast<std::size_t>(lane)));
    }
  }
}

}  // namespace

void access_memory(const Call& call) {
  const ir::Meaning meaning = call.operation.meaning;
  switch (meaning) {
    case count_in: return count(call);
    case load_vector:
    case load_from_l2:
    case store_vector: return move_vectors(call, meaning == store_vector, /*shared=*/false);
    case load_shared: return load_one(call);
    case load_shared_vector:
    case store_shared: return move_vectors(call, meaning == store_shared, /*shared=*/true);
    case load_matrices:
    case store_matrices: return move_matrices(call, meaning == store_matrices);
    case fence_async_shared:
      return call.warp.timeline.fence_proxy(
          ceil_div(call.cluster.launch.threads, call.cluster.launch.program.lanes));
    default: unknown(call);
  }
}

}  // namespace mmagen::sim::ops
