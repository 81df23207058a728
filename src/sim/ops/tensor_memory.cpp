// Tensor memory (TMEM). An address has the lane in its upper half and the column in its lower.
#include <cstring>

#include "catalog/nvidia/tcgen05.hpp"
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

void transfer(const Call& call) {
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
