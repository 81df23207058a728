// How TMA writes a tile into shared memory, and how wgmma and tcgen05 read it there.
#pragma once

#include <cstdint>

#include "support/enum_names.hpp"

namespace mmagen {

/// The width in bytes within which 16-byte chunks are permuted to spread over the banks.
enum class Swizzle : std::uint8_t { bytes_128, bytes_64, bytes_32, none };
constexpr auto spellings(Swizzle /*tag*/) { return names("128", "64", "32", "none"); }

constexpr int width_of(Swizzle swizzle) { return 128 >> static_cast<int>(swizzle); }

/// A tile of `lines` contiguous lines is cut into panels of the swizzle's width. A panel holds its
/// piece of every line, one after the other, with address bits 4 and up XORed by bits 7 and up.
struct SharedTile {
  int lines = 0;
  int line_bytes = 0;
  Swizzle swizzle = Swizzle::bytes_128;

  static constexpr int chunk_bytes = 16;
  static constexpr int lines_per_group = 8;
  /// The longest pattern's period, so a tile that starts at a multiple needs no base offset.
  static constexpr int alignment = 1024;

  [[nodiscard]] constexpr int width() const { return width_of(swizzle); }
  [[nodiscard]] constexpr int group_bytes() const { return lines_per_group * width(); }
  [[nodiscard]] constexpr int panel_bytes() const { return lines * width(); }
  [[nodiscard]] constexpr int panels() const { return (line_bytes + width() - 1) / width(); }
  [[nodiscard]] constexpr int bytes() const { return panels() * panel_bytes(); }

  /// Where byte `byte` of line `line` lies. `Number` is an integer or a value of the IR.
  template <class Number>
  [[nodiscard]] Number offset(const Number& line, const Number& byte) const {
    const Number turn = line / (128 / width()) % (width() / chunk_bytes) * chunk_bytes;
    if (panels() == 1) return line * width() + (byte ^ turn);
    return byte / width() * panel_bytes() + line * width() + ((byte % width()) ^ turn);
  }

  bool operator==(const SharedTile&) const = default;
};

}  // namespace mmagen
