// The device's memory. Allocations lie so far apart that no overrun reaches another.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "sim/lanes.hpp"

namespace mmagen::sim {

class GlobalMemory {
 public:
  Word allocate(std::size_t bytes);
  void release(Word address) noexcept;
  /// The host's copies, which check only the allocation's bounds.
  void upload(Word address, std::span<const std::uint8_t> bytes);
  void download(Word address, std::span<std::uint8_t> bytes);
  void forbid(Word address, std::size_t size);

  /// A kernel's accesses. Each faults if it is out of bounds, misaligned, or a read of unwritten
  /// bytes. Blocks may make them at once, to different bytes.
  void read(Word address, std::span<std::uint8_t> bytes, Word alignment);
  void write(Word address, std::span<const std::uint8_t> bytes, Word alignment);
  /// Adds 1 to a u32, and returns its old value.
  Word count_in(Word address);

 private:
  enum class State : std::uint8_t { unwritten, written, forbidden };
  struct Allocation {
    std::vector<std::uint8_t> bytes;
    std::vector<State> states;
  };
  struct Span {
    std::uint8_t* bytes;
    std::span<State> states;
  };
  Span find(Word address, std::size_t size, std::string_view what);
  Span checked(Word address, std::size_t size, Word alignment, std::string_view what);

  std::map<Word, Allocation> allocations_;
  Word last_number_ = 0;
  std::mutex counting_;
};

}  // namespace mmagen::sim
