#include "sim/memory/block_memory.hpp"

#include <cstring>

#include "sim/fault.hpp"

namespace mmagen::sim {
namespace {

constexpr std::uint32_t chunk_bytes = 16;

std::string_view noun(bool writes) { return writes ? "write" : "read"; }

}  // namespace

BlockMemory::BlockMemory(Place place, std::vector<Region> regions, Namer namer)
    : place_(place), regions_(std::move(regions)), namer_(std::move(namer)) {}

void BlockMemory::read(const Agent& agent, Word address, std::span<std::uint8_t> bytes,
                       Word alignment) {
  visit(agent, /*writes=*/false, address, bytes.size(), alignment);
  std::memcpy(bytes.data(), &bytes_[address], bytes.size());
}

void BlockMemory::write(const Agent& agent, Word address, std::span<const std::uint8_t> bytes,
                        Word alignment) {
  visit(agent, /*writes=*/true, address, bytes.size(), alignment);
  std::memcpy(&bytes_[address], bytes.data(), bytes.size());
}

void BlockMemory::discard(const Agent& agent, Word address, std::size_t size) {
  visit(agent, /*writes=*/true, address, size, chunk_bytes);
  for (Word at = address; at < address + size; at += chunk_bytes)
    history_[at / chunk_bytes].clear();
}

void BlockMemory::visit(const Agent& agent, bool writes, Word address, std::size_t size,
                        Word alignment) {
  const auto begin = static_cast<std::uint32_t>(address);
  const Word end = address + size;
  const auto holds = [&](const Region& region) {
    return address >= region.begin && end <= region.end;
  };
  if (std::ranges::none_of(regions_, holds))
    fault("out-of-bounds {} of {} bytes at {}", noun(writes), size, namer_.address(begin));
  if (address % alignment != 0) {
    fault("misaligned {} at {}, which is no multiple of {}", noun(writes), namer_.address(begin),
          alignment);
  }
  if (closed_) fault("a {} at {} of a block that has exited", noun(writes), namer_.address(begin));
  if (bytes_.empty()) {
    bytes_.resize(regions_.back().end);
    history_.resize(bytes_.size() / chunk_bytes + 1);
  }
  Access access = agent.access;
  access.writes = writes;
  for (std::uint32_t at = begin; at < end; at = (at / chunk_bytes + 1) * chunk_bytes) {
    const auto count = static_cast<int>(std::min<Word>(end - at, chunk_bytes));
    access.bytes = static_cast<std::uint16_t>(low_bits(count) << (at % chunk_bytes));
    record(agent, access, at / chunk_bytes);
  }
}

bool BlockMemory::is_over(const Agent& agent, const Access& earlier, const Access& access) const {
  return place_ == Place::tensor ? agent.timeline.follows_in_tensor(earlier, access)
                                 : agent.timeline.follows(earlier, access);
}

void BlockMemory::record(const Agent& agent, const Access& access, std::uint32_t chunk) {
  std::vector<Access>& history = history_[chunk];
  Access newest = access;
  unsigned unwritten = access.writes ? 0 : access.bytes;
  bool any_empty = false;
  for (Access& earlier : history) {
    if ((earlier.bytes & access.bytes) == 0) continue;
    const bool over = is_over(agent, earlier, access);
    const bool fenced = !agent.asynchronous || agent.timeline.is_fenced(earlier, access);
    if ((earlier.writes || access.writes) && !(over && fenced))
      report(earlier, access, chunk, over ? "race, for want of a proxy fence," : "race");
    if (earlier.writes && !access.writes) {
      unwritten &= ~unsigned{earlier.bytes};
      continue;
    }
    // A new read replaces the reads that happen before it, and its own actor's earlier ones.
    if (!fenced || (!over && earlier.actor != access.actor)) continue;
    if (!over && earlier.lane != access.lane) newest.lane = Access::several_lanes;
    earlier.bytes &= static_cast<std::uint16_t>(~access.bytes);
    any_empty |= earlier.bytes == 0;
  }
  if (unwritten != 0) fault("read of unwritten memory at {}", name_of_first(chunk, unwritten));
  if (any_empty) std::erase_if(history, [](const Access& each) { return each.bytes == 0; });
  history.push_back(newest);
}

void BlockMemory::close(const Clock& clock) {
  closed_ = true;
  for (std::uint32_t chunk = 0; chunk < history_.size(); ++chunk) {
    for (const Access& access : history_[chunk]) {
      if (clock.at(access.actor) >= access.stamp) continue;
      fault("the block exits without waiting for the {} of {} by {}", noun(access.writes),
            name_of_first(chunk, access.bytes), namer_.access(access));
    }
  }
}

void BlockMemory::report(const Access& earlier, const Access& later, std::uint32_t chunk,
                         std::string_view what) const {
  const std::string_view doing = earlier.writes ? "may still be writing" : "may still be reading";
  fault("{}-memory {} at {}: {} while {} {} it", place_, what,
        name_of_first(chunk, earlier.bytes & later.bytes), later.writes ? "overwritten" : "read",
        namer_.access(earlier), doing);
}

std::string BlockMemory::name_of_first(std::uint32_t chunk, unsigned bytes) const {
  return namer_.address(chunk * chunk_bytes + static_cast<std::uint32_t>(std::countr_zero(bytes)));
}

}  // namespace mmagen::sim
