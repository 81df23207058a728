// cp.async and TMA. The bytes move when a copy is issued: any access that could tell this from a
// later move is reported as a race.
#include <limits>
#include <numeric>

#include "sim/expressions.hpp"
#include "sim/ops/ops.hpp"

namespace mmagen::sim::ops {
namespace {

constexpr int chunk_bytes = SharedTile::chunk_bytes;
using Chunk = std::array<std::uint8_t, chunk_bytes>;

/// One box of a tensor map, and where it lies in shared memory.
class Box {
 public:
  Box(const Call& call, int lane, Word address)
      : map_(std::get<TensorMap>(call.cluster.launch.arguments.at(call["map"][lane]))),
        batch_(call.has("batch") ? from_word<int>(call["batch"][lane]) : 0),
        first_row_(from_word<int>(call["row"][lane])),
        first_byte_(std::int64_t{from_word<int>(call["col"][lane])} * map_.element_bytes),
        address_(address) {
    if (call.has("batch") != (map_.batches != 0) || call.has("half") != map_.has_halves)
      fault("the map has other dimensions than the copy");
    if (map_.has_halves && call["half"][lane] != 0) fault("the box starts in the second half");
    if (address % 128 != 0)
      fault("misaligned box at {}, which is no multiple of 128",
            call.block.shared.name_of(address));
    if (first_byte_ % chunk_bytes != 0) fault("misaligned box at byte {} of its rows", first_byte_);
  }

  [[nodiscard]] bool is_tf32() const { return map_.is_tf32; }
  [[nodiscard]] int width() const { return map_.box_cols * map_.element_bytes; }
  [[nodiscard]] int bytes() const { return halves() * map_.box_rows * width(); }
  /// What a chunk of shared memory takes in the matrix, and counts for at a barrier.
  [[nodiscard]] int packed_chunk_bytes() const {
    return static_cast<int>(map_.bytes_of(chunk_bytes / map_.element_bytes));
  }

  /// Calls `visit(shared address, global address, bytes inside the matrix)` for each chunk.
  template <class Visit>
  void for_each_chunk(const Visit& visit) const {
    const auto pattern = static_cast<Word>(map_.swizzles ? width() / chunk_bytes : 1);
    for (int offset = 0; offset < bytes(); offset += chunk_bytes) {
      const std::int64_t row = first_row_ + offset / width() / halves();
      const std::int64_t in_matrix = offset / width() % halves() * map_.rows + row;
      const std::int64_t byte = first_byte_ + offset % width();
      const bool starts_inside = row >= 0 && row < map_.rows && byte >= 0 && batch_ >= 0 &&
                                 batch_ < std::max<std::int64_t>(map_.batches, 1);
      const std::int64_t left = starts_inside ? map_.cols * map_.element_bytes - byte : 0;
      const Word plain = address_ + static_cast<Word>(offset);
      visit(plain ^ ((plain >> 7) % pattern * chunk_bytes),
            map_.matrix + static_cast<Word>(map_.bytes_of(batch_ * map_.batch_stride +
                                                          in_matrix * map_.stride +
                                                          byte / map_.element_bytes)),
            static_cast<std::size_t>(std::clamp<std::int64_t>(left, 0, packed_chunk_bytes())));
    }
  }

 private:
  [[nodiscard]] int halves() const { return map_.has_halves ? 2 : 1; }

  const TensorMap& map_;
  std::int64_t batch_;
  std::int64_t first_row_;
  std::int64_t first_byte_;
  Word address_;
};

Chunk rounded_to_tf32(const Chunk& chunk) {
  auto words = std::bit_cast<std::array<std::uint32_t, chunk_bytes / 4>>(chunk);
  for (std::uint32_t& word : words)
    word = static_cast<std::uint32_t>(encode(Element::tf32, std::bit_cast<float>(word)));
  return std::bit_cast<Chunk>(words);
}

void load_box(const Call& call, int lane, Block& block) {
  const Box box(call, lane, call["destination"][lane]);
  Agent agent = call.agent(lane);
  agent.asynchronous = true;
  Block& signalled = call.has("rank") ? call.cluster.block_at(call["rank"][lane]) : block;
  Barrier& barrier = barrier_at(signalled, agent, call["barrier"][lane]);
  agent.access.actor = static_cast<std::int16_t>(barrier.actor);
  agent.access.stamp = barrier.round + 1;
  // The barrier's CTA must outlive the copy, and not merely the warp that issued it.
  barrier_at(signalled, agent, call["barrier"][lane]);
  const int packed = box.packed_chunk_bytes();
  box.for_each_chunk([&](Word shared, Word global, std::size_t inside) {
    Chunk chunk{};
    if (inside > 0)
      call.cluster.launch.global.read(call.in_global(agent, Path::tma), global,
                                      std::span(chunk).first(inside),
                                      as_size(std::gcd(packed, chunk_bytes)));
    block.shared.write(agent, shared, box.is_tf32() ? rounded_to_tf32(chunk) : chunk, chunk_bytes);
  });
  ++barrier.copies;
  call.cluster.defer(
      [&cluster = call.cluster, &barrier, bytes = box.bytes() / chunk_bytes * packed] {
        --barrier.copies;
        barrier.bytes -= bytes;
        check_phase(cluster, barrier);
      });
}

void start_load(const Call& call, int lane) {
  const Lanes ranks{static_cast<Word>(call.selector("ctas"))};
  if (ranks.empty()) load_box(call, lane, call.block);
  for (const int rank : ranks) load_box(call, lane, call.cluster.block_at(static_cast<Word>(rank)));
}

void start_store(const Call& call, int lane) {
  const Agent agent = call.agent(lane, Stream::tma_store);
  // wait_for_stores frees only the source. The writes may go on until the kernel ends.
  GlobalAgent writer = call.in_global(agent, Path::tma);
  writer.access.stamp = std::numeric_limits<Stamp>::max();
  Box(call, lane, call["source"][lane])
      .for_each_chunk([&](Word shared, Word global, std::size_t inside) {
        Chunk chunk{};
        call.block.shared.read(agent, shared, chunk, chunk_bytes);
        // An H100 writes the whole chunk, even past the end of a row.
        if (inside > 0) call.cluster.launch.global.write(writer, global, chunk, chunk_bytes);
      });
}

void start_copies(const Call& call) {
  const auto size = static_cast<std::size_t>(call.operation.number);
  const Source destinations = call["destination"];
  const Source sources = call["source"];
  const Source sizes = call.has("source_bytes") ? call["source_bytes"] : Source(&size, true);
  call.count_banks(destinations, call.operation.number);
  for (const int lane : call.lanes()) {
    if (sizes[lane] > size) fault("a copy of {} bytes cannot read {}", size, sizes[lane]);
    const Agent agent = call.agent(lane, Stream::copy);
    Chunk chunk{};
    if (sizes[lane] > 0)
      call.cluster.launch.global.read(call.in_global(agent), sources[lane],
                                      std::span(chunk).first(sizes[lane]), size);
    call.block.shared.write(agent, destinations[lane], std::span(chunk).first(size), size);
  }
}

void arrive_once_landed(const Call& call) {
  call.require_whole_warp();
  const Clock landed = call.warp.timeline.after_copies();
  for (const int lane : call.lanes())
    arrive(call.cluster, barrier_at(call.block, call.agent(lane), call["barrier"][lane]), landed);
}

}  // namespace

void copy_asynchronously(const Call& call) {
  Timeline& timeline = call.warp.timeline;
  switch (call.operation.meaning) {
    case ir::Meaning::copy_async: return start_copies(call);
    // Each thread has its own commit groups. They are counted for the warp, so all its lanes must
    // commit together.
    case ir::Meaning::commit_copies:
      call.require_whole_warp();
      return timeline.commit(Stream::copy);
    case ir::Meaning::wait_for_copies:
      call.require_whole_warp();
      return timeline.wait(Stream::copy, static_cast<Stamp>(call.uniform("pending")));
    case ir::Meaning::arrive_after_copies: return arrive_once_landed(call);
    case ir::Meaning::tma_load:
      for (const int lane : call.lanes()) start_load(call, lane);
      return;
    case ir::Meaning::tma_prefetch:  // Only its box is checked.
      for (const int lane : call.lanes()) std::ignore = Box(call, lane, 0);
      return;
    case ir::Meaning::tma_store:
      for (const int lane : call.lanes()) start_store(call, lane);
      return timeline.commit(Stream::tma_store);
    case ir::Meaning::wait_for_stores:
      return timeline.wait(Stream::tma_store, static_cast<Stamp>(call.uniform("pending")));
    default: unknown(call);
  }
}

}  // namespace mmagen::sim::ops
