#include "layout/shared_tile.hpp"

#include <numeric>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {

int width_of(Swizzle swizzle) {
  switch (swizzle) {
    case Swizzle::bytes_128: return 128;
    case Swizzle::bytes_64: return 64;
    case Swizzle::bytes_32: return 32;
    case Swizzle::none: return SharedTile::chunk_bytes;
  }
  fail(Exit::bug, "no such swizzle");
}

SharedTile::SharedTile(int its_lines, int its_line_bytes, Swizzle swizzle)
    : lines(its_lines), line_bytes(its_line_bytes), width(width_of(swizzle)) {
  if (swizzle != Swizzle::none)
    mask = {copies(bank_row_bytes / width), {chunks_per_line(), cols(chunk_bytes)}};
}

SharedTile SharedTile::plain(int lines, int line_bytes, int width) {
  SharedTile tile(lines, line_bytes, Swizzle::none);
  tile.width = width;
  return tile;
}

Swizzle SharedTile::swizzle() const {
  for (const Swizzle each : all_values<Swizzle>()) {
    if (*this == SharedTile(lines, line_bytes, each)) return each;
  }
  fail(Exit::bug, "TMA has no swizzle for this tile");
}

int SharedTile::panel_bytes() const {
  // A mask moves bytes within a row of banks, so it needs whole ones.
  return is_swizzled() || panels() > 1 ? round_up(lines * width, bank_row_bytes) : lines * width;
}

int SharedTile::mask_span() const {
  int span = bank_row_bytes;
  for (const Digit& digit : mask) span = std::max(span, digit.radix * digit.step.col);
  return span;
}

int SharedTile::piece_bytes() const {
  int piece = std::min(width, chunk_bytes);
  for (const Digit& digit : mask) piece = std::gcd(piece, digit.step.col);
  return piece;
}

}  // namespace mmagen
