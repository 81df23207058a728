// Which element of a matrix each slot of each lane holds.
//
// The lane index and the slot index are each read as a mixed-radix number, lowest digit first, and
// every digit moves through the matrix by a fixed step. The accumulator of mma.m16n8k16 is
//
//   lane = {{4, cols(2)}, {8, rows(1)}}     slot = {{2, cols(1)}, {2, rows(8)}}
//
// so lane 6 = (2, 1) with slot 3 = (1, 1) holds row 1 + 8 and column 2 * 2 + 1.
#pragma once

#include <optional>
#include <vector>

namespace mmagen {

/// A place in an operand, or a step through it. `block` tells independent products apart.
struct Position {
  int row = 0;
  int col = 0;
  int block = 0;
  auto operator<=>(const Position&) const = default;
};

constexpr Position rows(int count) { return {.row = count}; }
constexpr Position cols(int count) { return {.col = count}; }
constexpr Position blocks(int count) { return {.block = count}; }

struct Digit {
  int radix = 1;
  Position step;
  /// If set, the hardware uses only the slots whose digit has this value.
  std::optional<int> only;
  bool operator==(const Digit&) const = default;
};

/// Every value of the digit holds the same element.
constexpr Digit copies(int radix) { return {.radix = radix}; }
/// One value of the digit holds the element, and the others hold nothing.
constexpr Digit only(int value, int radix) { return {.radix = radix, .only = value}; }

struct Layout {
  std::vector<Digit> lane;
  std::vector<Digit> slot;

  [[nodiscard]] int lanes() const;
  [[nodiscard]] int slots() const;
  /// Nothing where the slot is unused.
  [[nodiscard]] std::optional<Position> at(int lane_index, int slot_index) const;
  /// One past the largest row, column and block.
  [[nodiscard]] Position extent() const;
  [[nodiscard]] Layout transposed() const;
  /// The same map in the fewest digits, so that equal maps compare equal.
  [[nodiscard]] Layout simplified() const;
  bool operator==(const Layout&) const = default;
};

/// A layout's slots, in pieces of adjacent ones.
struct CutLayout {
  Layout piece;               ///< The first.
  std::vector<Digit> pieces;  ///< From a piece's number to its offset from the first.
};
/// `slots` in each piece must be the product of the lowest radices and a divisor of the next.
CutLayout cut_slots(const Layout& layout, int slots);

}  // namespace mmagen
