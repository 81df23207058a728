// Sets of a warp's lanes, and one value for each lane.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace mmagen::sim {

/// The bits of a value of the IR, with zeros above them.
using Word = std::uint64_t;

/// For counts within one CTA, which an int holds.
constexpr std::size_t as_size(int count) { return static_cast<std::size_t>(count); }

constexpr Word low_bits(int count) { return count >= 64 ? ~Word{0} : (Word{1} << count) - 1; }

/// As memory holds them. GPUs and the hosts that mmagen runs on are all little-endian.
inline std::span<std::uint8_t> low_bytes(Word& word, std::size_t count) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<std::uint8_t*>(&word), count};
}

/// A range over the lanes whose bits are set.
struct Lanes {
  Word mask = 0;

  [[nodiscard]] bool empty() const { return mask == 0; }
  [[nodiscard]] int first() const { return std::countr_zero(mask); }
  [[nodiscard]] Lanes begin() const { return *this; }
  [[nodiscard]] static Lanes end() { return {}; }
  int operator*() const { return first(); }
  void operator++() { mask &= mask - 1; }
  bool operator==(const Lanes&) const = default;
};

/// A register, or a constant that every lane sees.
class Source {
 public:
  Source(const Word* words, bool uniform) : words_(words), lane_mask_(uniform ? 0 : -1) {}
  Word operator[](int lane) const { return words_[lane & lane_mask_]; }

 private:
  const Word* words_;
  int lane_mask_;
};

}  // namespace mmagen::sim
