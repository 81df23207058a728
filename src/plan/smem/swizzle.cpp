#include "plan/smem/swizzle.hpp"

#include "catalog/features.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

std::int64_t bank_conflicts(const SharedTile& tile, std::span<const WarpAccess> accesses,
                            int piece) {
  std::int64_t sum = 0;
  for (const auto& [places, bytes, weight, banks] : accesses) {
    std::vector<std::int64_t> addresses;
    addresses.reserve(places.size());
    for (const std::optional<Position>& place : places)
      addresses.push_back(place ? tile.offset(place->row, place->col) : -1);
    sum += weight * bank_use(banks, addresses, std::min(bytes, piece)).conflicts;
  }
  return sum;
}

/// Each bit of the line's number in turn gets the lowest bit of the bank that helps most. Addresses
/// are linear in those bits, so a choice that helps halves a conflict, and no later one undoes it.
SharedTile swizzled_in_pieces(const SharedTile& tile, std::span<const WarpAccess> accesses,
                              int piece) {
  SharedTile best = tile;
  std::int64_t fewest = bank_conflicts(tile, accesses, piece);
  std::vector<Digit> mask;
  int taken = 0;
  int span = SharedTile::bank_row_bytes;
  for (const WarpAccess& access : accesses)
    span = std::max(span, std::min(access.banks.row_bytes(), tile.width));
  for (int line = 1; line < tile.lines && fewest > 0; line *= 2) {
    mask.push_back(copies(2));
    // Lines in one row of banks would land on each other.
    if (line * tile.width < SharedTile::bank_row_bytes) continue;
    for (int flip = piece; flip < span; flip *= 2) {
      if ((taken & flip) != 0) continue;
      SharedTile tried = tile;
      tried.mask = mask;
      tried.mask.back().step = cols(flip);
      const std::int64_t conflicts = bank_conflicts(tried, accesses, piece);
      if (conflicts < fewest) best = tried;
      fewest = std::min(fewest, conflicts);
    }
    if (best.mask.size() == mask.size()) mask = best.mask;
    taken |= mask.back().step.col;
  }
  best.mask = Layout{.lane = best.mask}.simplified().lane;
  return best;
}

/// As TMA's: the first lines that share banks each get another piece.
SharedTile swizzled_in_order(SharedTile tile, int piece) {
  const int width = std::min(tile.width, SharedTile::bank_row_bytes);
  if (width <= piece) return tile;
  tile.mask =
      Layout{.lane = {copies(SharedTile::bank_row_bytes / width), {width / piece, cols(piece)}}}
          .simplified()
          .lane;
  return tile;
}

}  // namespace

WarpAccess first_load(const Target& target, const Layout& places, int bits, int bytes) {
  WarpAccess access{.bytes = bytes, .banks = load_banks(target)};
  for (int lane = 0; lane < places.lanes(); ++lane) {
    const Position at = present(places.at(lane, 0));
    access.places.emplace_back(Position{at.row, at.col * bits / 8});
  }
  return access;
}

SharedTile swizzled_for(const SharedTile& tile, std::span<const WarpAccess> accesses,
                        int least_piece) {
  SharedTile best = tile;
  std::int64_t fewest = bank_conflicts(tile, accesses, SharedTile::chunk_bytes);
  for (int piece = SharedTile::chunk_bytes;
       piece >= std::max(least_piece, bank_bytes) && fewest > 0; piece /= 2) {
    // Where loads and stores have different phases, the best bit for one can spoil the other.
    for (const SharedTile& tried :
         {swizzled_in_pieces(tile, accesses, piece), swizzled_in_order(tile, piece)}) {
      const std::int64_t conflicts = bank_conflicts(tried, accesses, tried.piece_bytes());
      if (conflicts < fewest) best = tried;
      fewest = std::min(fewest, conflicts);
    }
  }
  return best;
}

}  // namespace mmagen
