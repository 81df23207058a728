// How Hopper's packing lays out the values of a sparse matrix. A step takes only 64 bytes of a row,
// and L2 serves whole lines of 128 faster, so each two rows take turns in pieces of 64 bytes.
// The rows of every second group of eight trade places, so that TMA's 128-byte swizzle leaves what
// wgmma knows as the 64-byte one. `Number` is an integer or a value of the IR.
#pragma once

#include <utility>

namespace mmagen::paired_rows {

constexpr int piece_bytes = 64;
/// After so many rows the pattern repeats.
constexpr int period = 16;

template <class Number>
Number offset(const Number& row, const Number& byte, const Number& row_bytes) {
  return row / 2 * 2 * row_bytes + (byte / piece_bytes * 2 + (row ^ (row / 8)) % 2) * piece_bytes +
         byte % piece_bytes;
}

/// The reverse: the row, and the byte in it.
template <class Number>
std::pair<Number, Number> place(const Number& offset, const Number& row_bytes) {
  const Number pair = offset / (row_bytes * 2);
  const Number piece = offset % (row_bytes * 2) / piece_bytes;
  return {pair * 2 + (piece ^ (pair / 4)) % 2, piece / 2 * piece_bytes + offset % piece_bytes};
}

}  // namespace mmagen::paired_rows
