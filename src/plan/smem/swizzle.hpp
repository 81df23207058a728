// Chooses the swizzle of a tile that lanes load and store themselves.
#pragma once

#include <span>

#include "catalog/target.hpp"
#include "layout/banks.hpp"
#include "layout/shared_tile.hpp"

namespace mmagen {

/// One load or store by a warp. Its others differ from it by an XOR, and so conflict alike.
struct WarpAccess {
  /// Each lane's line, and its byte in that as the column. Nothing for an idle lane.
  std::vector<std::optional<Position>> places;
  int bytes = 0;  ///< At each, unless the swizzle cuts them into smaller pieces.
  int weight = 1;
  Banks banks;
};

/// The first load of `places`, whose columns count elements of `bits`.
WarpAccess first_load(const Target& target, const Layout& places, int bits, int bytes);

/// A plain `tile`, with the mask that leaves the fewest conflicts and keeps `least_piece` bytes
/// together.
SharedTile swizzled_for(const SharedTile& tile, std::span<const WarpAccess> accesses,
                        int least_piece);

}  // namespace mmagen
