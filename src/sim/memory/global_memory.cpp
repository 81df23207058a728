#include "sim/memory/global_memory.hpp"

#include <cstring>

#include "sim/fault.hpp"

namespace mmagen::sim {
namespace {

constexpr int spacing_bits = 40;

/// The number of the nearest allocation, so that an underrun is reported as one.
Word number_of(Word address) { return (address + (Word{1} << (spacing_bits - 1))) >> spacing_bits; }
std::int64_t offset_of(Word address) {
  return static_cast<std::int64_t>(address - (number_of(address) << spacing_bits));
}

}  // namespace

Word GlobalMemory::allocate(std::size_t bytes) {
  allocations_[++last_number_] = {std::vector<std::uint8_t>(bytes), std::vector<State>(bytes),
                                  nullptr};
  return last_number_ << spacing_bits;
}

void GlobalMemory::release(Word address) noexcept { allocations_.erase(number_of(address)); }

GlobalMemory::Span GlobalMemory::find(Word address, std::size_t size, std::string_view what) {
  const auto found = allocations_.find(number_of(address));
  if (found == allocations_.end())
    fault("out-of-bounds {} at {:#x}, which is in no buffer", what, address);
  Allocation& allocation = found->second;
  const auto offset = static_cast<std::size_t>(offset_of(address));
  if (offset > allocation.bytes.size() || size > allocation.bytes.size() - offset) {
    fault("out-of-bounds {} of {} bytes at byte {} of a buffer of {}", what, size,
          offset_of(address), allocation.bytes.size());
  }
  return {allocation.bytes.data() + offset, std::span(allocation.states).subspan(offset, size),
          allocation.history.get()};
}

GlobalMemory::Span GlobalMemory::checked(const GlobalAgent& agent, Word address, std::size_t size,
                                         Word alignment, std::string_view what) {
  if (agent.grid.starts_early && !agent.timeline.follows_prior_grids(agent.access))
    fault("a {} of global memory before wait_for_prior_grids", what);
  const Span span = find(address, size, what);
  if (address % alignment != 0) {
    fault("misaligned {} at byte {} of its buffer, which is no multiple of {}", what,
          offset_of(address), alignment);
  }
  if (contains(span.states, State::forbidden)) {
    fault("out-of-bounds {} of {} bytes at byte {} of its buffer, outside the matrix", what, size,
          offset_of(address));
  }
  return span;
}

void GlobalMemory::upload(Word address, std::span<const std::uint8_t> bytes) {
  const Span span = find(address, bytes.size(), "upload");
  std::ranges::copy(bytes, span.bytes);
  std::ranges::fill(span.states, State::written);
}

void GlobalMemory::download(Word address, std::span<std::uint8_t> bytes) {
  std::copy_n(find(address, bytes.size(), "download").bytes, bytes.size(), bytes.begin());
}

void GlobalMemory::forbid(Word address, std::size_t size) {
  std::ranges::fill(find(address, size, "guard").states, State::forbidden);
}

void GlobalMemory::mark_scratch(Word address, std::size_t size) {
  std::ranges::fill(find(address, size, "workspace").states, State::scratch);
}

void GlobalMemory::begin_launch(const std::vector<Word>& outputs) {
  counters_.clear();
  for (auto& [number, allocation] : allocations_) {
    const bool is_output = std::ranges::count(outputs, number, number_of) != 0;
    allocation.history =
        is_output ? std::make_unique<GlobalHistory>(allocation.bytes.size()) : nullptr;
  }
}

void GlobalMemory::read(const GlobalAgent& agent, Word address, std::span<std::uint8_t> bytes,
                        Word alignment) {
  const Span span = checked(agent, address, bytes.size(), alignment, "read");
  const auto offset = static_cast<std::size_t>(offset_of(address));
  std::unique_lock<std::mutex> lock;
  if (span.history != nullptr) {
    lock = span.history->lock(offset);
    if (agent.path != Path::count)
      span.history->record(agent, GlobalHistory::Effect::reads, offset, bytes.size());
  }
  const auto is_unwritten = [&](State state) {
    return state == State::unwritten || (state == State::scratch && agent.path != Path::count);
  };
  if (std::ranges::any_of(span.states, is_unwritten))
    fault("read of unwritten memory at byte {} of its buffer", offset);
  std::memcpy(bytes.data(), span.bytes, bytes.size());
}

void GlobalMemory::write(const GlobalAgent& agent, Word address,
                         std::span<const std::uint8_t> bytes, Word alignment) {
  using enum GlobalHistory::Effect;
  const Span span = checked(agent, address, bytes.size(), alignment, "write");
  const auto offset = static_cast<std::size_t>(offset_of(address));
  if (span.history == nullptr)
    fault("a write at byte {} of a buffer that is only an input", offset);
  const auto lock = span.history->lock(offset);
  const bool is_same = std::memcmp(span.bytes, bytes.data(), bytes.size()) == 0;
  span.history->record(agent, is_same ? writes_the_same : writes, offset, bytes.size());
  std::memcpy(span.bytes, bytes.data(), bytes.size());
  std::ranges::fill(span.states, State::written);
}

Word GlobalMemory::count_in(const GlobalAgent& agent, Timeline& timeline, Word address) {
  constexpr std::size_t size = 4;
  const std::scoped_lock lock(counting_);
  timeline.count_in(agent.access.lane, counters_[address]);
  Word old = 0;
  read(agent, address, low_bytes(old, size), size);
  Word next = old + 1;
  write(agent, address, low_bytes(next, size), size);
  return old;
}

}  // namespace mmagen::sim
