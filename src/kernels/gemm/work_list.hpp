// What each cluster of a persistent grid does, in order. The first tiles are whole. Those of the
// last wave may be cut along K into parts, for the blocks that the wave would leave idle.
#pragma once

#include "kernels/gemm/hopper_constants.hpp"

namespace mmagen::kernels {

struct Work {
  /// At the bottom of D it is moved up to lie inside A, since TMA is slow to fill in missing rows.
  TilePlace tile;
  ir::Value first_own_row;  ///< Those above it are then another tile's. Empty if no tile moves.

  ir::Value k_begin;
  ir::Value k_end;
  /// If the plan splits K: negative for a whole tile, else the part's number times the count of
  /// split tiles, plus the tile's number among them.
  ir::Value share;
  ir::Value split_tiles;
  ir::Value is_last;  ///< Of this block's work.
};

/// Where a warp stores 16 rows that it computed at `row`: below D, if they are not its own.
inline ir::Value row_to_store(Scope& b, const ir::Value& row, const ir::Value& first_own_row) {
  // TMA takes only aligned places.
  const ir::Value below = ceil_div(b["m"], HopperPlan::warp_rows) * HopperPlan::warp_rows;
  return first_own_row ? ir::select(row < first_own_row, below, row) : row;
}

/// Loops over this block's work. Splitting reads the launcher's `whole_tiles` and `parts`.
void for_each_work(Scope& b, const HopperConstants& c,
                   const std::function<void(const Work&)>& body);

}  // namespace mmagen::kernels
