// The device's memory. Allocations lie so far apart that no overrun reaches another.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "sim/memory/global_history.hpp"

namespace mmagen::sim {

class GlobalMemory {
 public:
  Word allocate(std::size_t bytes);
  void release(Word address) noexcept;
  /// The host's copies, which check only the allocation's bounds.
  void upload(Word address, std::span<const std::uint8_t> bytes);
  void download(Word address, std::span<std::uint8_t> bytes);
  void forbid(Word address, std::size_t size);
  /// Only count_in may read these bytes, until a kernel has written them.
  void mark_scratch(Word address, std::size_t size);

  /// Forgets the last launch. The next may write only the buffers that `outputs` point into, so
  /// only those need a history.
  void begin_launch(const std::vector<Word>& outputs);
  /// A kernel's accesses, of up to 16 bytes. Each faults if it is out of bounds, misaligned, in a
  /// race, too early, or a read of unwritten bytes. Blocks may make them at once.
  void read(const GlobalAgent& agent, Word address, std::span<std::uint8_t> bytes, Word alignment);
  void write(const GlobalAgent& agent, Word address, std::span<const std::uint8_t> bytes,
             Word alignment);
  /// Adds 1 to a u32, and returns its old value. `timeline` is the agent's.
  Word count_in(const GlobalAgent& agent, Timeline& timeline, Word address);

 private:
  enum class State : std::uint8_t { unwritten, scratch, written, forbidden };
  struct Allocation {
    std::vector<std::uint8_t> bytes;
    std::vector<State> states;
    std::unique_ptr<GlobalHistory> history;
  };
  struct Span {
    std::uint8_t* bytes;
    std::span<State> states;
    GlobalHistory* history;
  };
  Span find(Word address, std::size_t size, std::string_view what);
  Span checked(const GlobalAgent& agent, Word address, std::size_t size, Word alignment,
               std::string_view what);

  std::map<Word, Allocation> allocations_;
  Word last_number_ = 0;
  std::mutex counting_;
  std::map<Word, Clock> counters_;  ///< The vector clock of each atomic counter.
};

}  // namespace mmagen::sim
