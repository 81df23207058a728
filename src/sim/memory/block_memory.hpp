// A CTA's shared memory or TMEM. It remembers each byte's last write and the reads since.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "sim/ordering/timeline.hpp"
#include "sim/program.hpp"

namespace mmagen::sim {

/// Who makes an access, and what its warp knows.
struct Agent {
  const Timeline& timeline;
  Access access;
  bool asynchronous = false;  ///< TMA or a tensor core, which needs a proxy fence.
};

class BlockMemory {
 public:
  /// Describes accesses and addresses in a fault's message.
  struct Namer {
    std::function<std::string(const Access&)> access;
    std::function<std::string(std::uint32_t)> address;
  };

  BlockMemory(Place place, std::vector<Region> regions, Namer namer);

  /// Faults if an access is out of bounds, misaligned, in a race, or a read of unwritten bytes.
  void read(const Agent& agent, Word address, std::span<std::uint8_t> bytes, Word alignment);
  void write(const Agent& agent, Word address, std::span<const std::uint8_t> bytes, Word alignment);

  /// Like a write, but leaves the bytes unwritten.
  void discard(const Agent& agent, Word address, std::size_t size);
  [[nodiscard]] std::string name_of(Word address) const {
    return namer_.address(static_cast<std::uint32_t>(address));
  }

  /// The CTA has exited, and its warps knew `clock`. Faults if anything else may still use its
  /// memory.
  void close(const Clock& clock);

 private:
  void visit(const Agent& agent, bool writes, Word address, std::size_t size, Word alignment);
  [[nodiscard]] bool is_over(const Agent& agent, const Access& earlier, const Access& access) const;
  void record(const Agent& agent, const Access& access, std::uint32_t chunk);
  [[noreturn]] void report(const Access& earlier, const Access& later, std::uint32_t chunk,
                           std::string_view what) const;
  [[nodiscard]] std::string name_of_first(std::uint32_t chunk, unsigned bytes) const;

  Place place_;
  std::vector<Region> regions_;
  Namer namer_;
  bool closed_ = false;
  std::vector<std::uint8_t> bytes_;
  std::vector<std::vector<Access>> history_;  ///< For each chunk.
};

}  // namespace mmagen::sim
