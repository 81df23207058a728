// How a matrix lies in shared memory, whoever writes and reads it: TMA, wgmma, tcgen05 or lanes.
#pragma once

#include <cstdint>
#include <vector>

#include "layout/layout.hpp"
#include "support/enum_names.hpp"

namespace mmagen {

/// The patterns that TMA and the tensor cores know, by the width within which chunks are permuted.
enum class Swizzle : std::uint8_t { bytes_128, bytes_64, bytes_32, none };
constexpr auto spellings(Swizzle /*tag*/) { return names("128", "64", "32", "none"); }

int width_of(Swizzle swizzle);

/// A line is a row or a column, whichever is contiguous. The lines are cut into panels of one
/// width, and a panel holds its piece of every line, one after the other. Each line's `mask` is
/// XORed into its addresses, to spread over the banks what is accessed together.
struct SharedTile {
  static constexpr int chunk_bytes = 16;
  static constexpr int bank_row_bytes = 128;  ///< Of 32 banks.
  static constexpr int lines_per_group = 8;
  /// The longest pattern's period, so a tile that starts at a multiple needs no base offset.
  static constexpr int alignment = 1024;

  SharedTile() = default;
  /// As TMA writes it: address bits 4 and up are XORed by bits 7 and up.
  SharedTile(int its_lines, int its_line_bytes, Swizzle swizzle = Swizzle::bytes_128);
  /// With no mask yet. A `width` beyond the line's is padding.
  static SharedTile plain(int lines, int line_bytes, int width);

  int lines = 0;
  int line_bytes = 0;
  int width = bank_row_bytes;
  std::vector<Digit> mask;  ///< Digits of the line's number. A step's column is in bytes.

  /// That of a tile that was made with one.
  [[nodiscard]] Swizzle swizzle() const;
  [[nodiscard]] bool is_swizzled() const { return !mask.empty(); }
  [[nodiscard]] int group_bytes() const { return lines_per_group * width; }
  [[nodiscard]] int panels() const { return (line_bytes + width - 1) / width; }
  [[nodiscard]] int panel_bytes() const;
  [[nodiscard]] int bytes() const { return panels() * panel_bytes(); }
  [[nodiscard]] int chunks_per_line() const { return width / chunk_bytes; }  ///< In one panel.
  /// Masks are below this: a row of banks, or 256 bytes where lines are spread over 64 banks.
  [[nodiscard]] int mask_span() const;
  /// The bytes that stay side by side, up to a chunk.
  [[nodiscard]] int piece_bytes() const;

  /// Where byte `byte` of line `line` lies. `Number` is an integer or a value of the IR.
  template <class Number>
  [[nodiscard]] Number offset(const Number& line, const Number& byte) const {
    Number flips = 0;
    int below = 1;
    bool leaves_line = false;
    for (const Digit& digit : mask) {
      if (digit.step.col != 0) flips = flips + line / below % digit.radix * digit.step.col;
      leaves_line |= digit.radix * digit.step.col > width;
      below *= digit.radix;
    }
    const Number panel = panels() == 1 ? 0 : byte / width * panel_bytes();
    const Number within = panels() == 1 ? byte : byte % width;
    return leaves_line ? panel + ((line * width + within) ^ flips)
                       : panel + line * width + (within ^ flips);
  }

  bool operator==(const SharedTile&) const = default;
};

}  // namespace mmagen
