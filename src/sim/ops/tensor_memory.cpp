// Tensor memory (TMEM). An address has the lane in its upper half and the column in its lower.
#include <cstring>
#include <vector>

#include "catalog/nvidia/tcgen05.hpp"
#include "sim/ops/descriptor.hpp"
#include "sim/ops/ops.hpp"

namespace mmagen::sim::ops {
namespace {

constexpr Word cell_bytes = 4;
using Cells = std::array<std::uint8_t, tensor_memory_columns * cell_bytes>;

/// The first byte of the cells, which must lie in one allocation.
Word locate(const Block& block, Word address, int lane, int count) {
  const Word column = address & 0xffff;
  const auto after = block.tensor_columns.upper_bound(column);
  const bool inside =
      after != block.tensor_columns.begin() &&
      column + static_cast<Word>(count) <= std::prev(after)->first + std::prev(after)->second;
  if (!inside)
    fault("out-of-bounds access to {} columns of tensor memory from column {}", count, column);
  return (((address >> 16) + static_cast<Word>(lane)) * tensor_memory_columns + column) *
         cell_bytes;
}

/// From the top down, so that a kernel cannot get away with assuming column 0.
void allocate(const Call& call) {
  Block& block = call.block;
  const Word width = call.uniform("columns");
  if (width < 32 || width > tensor_memory_columns || !std::has_single_bit(width))
    fault("{} columns of tensor memory cannot be allocated", width);
  if (!block.may_allocate) fault("the block has promised to allocate no more");
  for (Word end = tensor_memory_columns; end > 0; end -= width) {
    Word first = end - width;
    const auto overlaps = [&](const auto& other) {
      return other.first < end && first < other.first + other.second;
    };
    if (std::ranges::any_of(block.tensor_columns, overlaps)) continue;
    block.tensor_columns[first] = width;
    return block.shared.write(call.agent(Access::whole_warp), call.uniform("slot"),
                              low_bytes(first, cell_bytes), cell_bytes);
  }
  call.warp.waits_for = formatted("{} free columns of tensor memory", width);
}

void release(const Call& call) {
  Block& block = call.block;
  const Word first = call.uniform("address");
  const Word width = call.uniform("columns");
  const auto found = block.tensor_columns.find(first);
  if (found == block.tensor_columns.end() || found->second != width)
    fault("no allocation has {} columns from column {}", width, first);
  for (int lane = 0; lane < tensor_memory_lanes; ++lane) {
    block.tensor.discard(call.agent(Access::whole_warp, Stream::tensor),
                         locate(block, first, lane, static_cast<int>(width)), width * cell_bytes);
  }
  block.tensor_columns.erase(found);
  call.cluster.wake();
}

/// The shapes 16x128b and 16x256b of the PTX ISA. Four threads share each repetition's bits of a
/// lane, and have the same columns of the lane eight further on.
void transfer_16_lanes(const Call& call) {
  constexpr int lanes = 16;
  const Word address = call.uniform("address");
  if (address >> 21 != static_cast<Word>(call.warp.index % 4) || (address >> 16) % lanes != 0)
    fault("out-of-bounds access: tensor memory's lanes from {} are not a half of this warp's",
          address >> 16);
  const int count = call.parameter(0).count;
  const int run = call.operation.number / 128;
  const Agent agent = call.agent(Access::whole_warp, Stream::tensor);
  std::vector<Word> image(as_size(lanes * 2 * count));
  const RegistersOf<Word> cells{image.data(), lanes};
  const auto for_each_register = [&](const auto& visit) {
    for (const int thread : call.lanes()) {
      for (int i = 0; i < count; ++i)
        visit(
            i, thread,
            cells((i / (2 * run) * 4 + thread % 4) * run + i % run, thread / 4 + i / run % 2 * 8));
    }
  };
  if (call.operation.meaning == ir::Meaning::tensor_load) {
    for (int lane = 0; lane < lanes; ++lane)
      read_tensor(call.block, agent, address, lane, 2 * count, cells);
    const RegistersOf<Word> registers = call.output("fragment");
    return for_each_register([&](int i, int thread, Word cell) { registers(i, thread) = cell; });
  }
  const Registers registers = call.array("fragment");
  for_each_register([&](int i, int thread, Word& cell) { cell = registers(i, thread); });
  for (int lane = 0; lane < lanes; ++lane)
    write_tensor(call.block, agent, address, lane, 2 * count, {image.data(), lanes});
}

/// Each CTA of a pair copies from its own shared memory.
void copy_from_shared(const Call& call, int thread) {
  constexpr int columns = 4;
  const int lines = call.operation.number;
  const Agent agent = call.agent(thread, Stream::product);
  const auto first = static_cast<Word>(call.block.index % call.cluster.launch.grid.cluster_size);
  const Word source = call["source"][thread];
  if (field(source, 46, 3) != 1) fault("the descriptor {:#x} is not tcgen05's", source);
  for (Word rank = first; rank < first + call["cta_group"][thread]; ++rank) {
    Block& block = call.cluster.block_at(rank);
    std::vector<Word> words;
    read_tile(block.shared, agent,
              {.descriptor = source, .bits = 32, .room = 32, .count = lines, .depth = columns},
              words);
    std::vector<Word> image(as_size(tensor_memory_lanes * columns));
    const RegistersOf<Word> cells{image.data(), tensor_memory_lanes};
    for (int lane = 0; lane < tensor_memory_lanes; ++lane) {
      for (int i = 0; i < columns; ++i) cells(i, lane) = words[as_size(lane % lines * columns + i)];
      write_tensor(block, agent, call["address"][thread], lane, columns,
                   {image.data(), tensor_memory_lanes});
    }
  }
}

void transfer(const Call& call) {
  if (call.operation.number != 0) return transfer_16_lanes(call);
  const Word address = call.uniform("address");
  if (address >> 16 != static_cast<Word>(call.warp.index % 4 * 32))
    fault("out-of-bounds access: tensor memory's lanes from {} are another warp's", address >> 16);
  const int count = call.parameter(0).count;
  const Agent agent = call.agent(Access::whole_warp, Stream::tensor);
  for (const int lane : call.lanes()) {
    if (call.operation.meaning == ir::Meaning::tensor_load) {
      read_tensor(call.block, agent, address, lane, count, call.output("fragment"));
    } else {
      write_tensor(call.block, agent, address, lane, count, call.array("fragment"));
    }
  }
}

}  // namespace

void read_tensor(Block& block, const Agent& agent, Word address, int lane, int count,
                 RegistersOf<Word> registers) {
  Cells cells;
  block.tensor.read(agent, locate(block, address, lane, count),
                    std::span(cells).first(static_cast<Word>(count) * cell_bytes), cell_bytes);
  for (int i = 0; i < count; ++i) {
    registers(i, lane) = 0;
    std::memcpy(&registers(i, lane), &cells.at(static_cast<Word>(i) * cell_bytes), cell_bytes);
  }
}

void write_tensor(Block& block, const Agent& agent, Word address, int lane, int count,
                  Registers registers) {
  const Word first = locate(block, address, lane, count);
  Cells cells;
  for (int i = 0; i < count; ++i)
    std::memcpy(&cells.at(static_cast<Word>(i) * cell_bytes), &registers(i, lane), cell_bytes);
  block.tensor.write(agent, first, std::span(cells).first(static_cast<Word>(count) * cell_bytes),
                     cell_bytes);
}

void use_tensor_memory(const Call& call) {
  using enum ir::Meaning;
  Timeline& timeline = call.warp.timeline;
  if (call.operation.meaning == tensor_fence_after_sync) return timeline.fence_tensor();
  if (call.operation.meaning == tensor_fence_before_sync) {
    timeline.commit(Stream::tensor);
    return timeline.wait(Stream::tensor, 0);
  }
  if (call.operation.meaning == tensor_copy) {
    for (const int thread : call.lanes()) copy_from_shared(call, thread);
    return;
  }
  call.require_whole_warp();
  switch (call.operation.meaning) {
    case tensor_allocate: return allocate(call);
    case tensor_release: return release(call);
    case tensor_stop_allocating: call.block.may_allocate = false; return;
    case tensor_load:
    case tensor_store: return transfer(call);
    default: unknown(call);
  }
}

}  // namespace mmagen::sim::ops
