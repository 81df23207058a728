// What each cluster of a persistent grid does, in order. The first tiles are whole. Those of the
// last wave may be cut along K into parts, for the blocks that the wave would leave idle.
#pragma once

#include "kernels/gemm/hopper_constants.hpp"

namespace mmagen::kernels {

struct Work {
  TilePlace tile;
  ir::Value k_begin;
  ir::Value k_end;
  /// If the plan splits K: negative for a whole tile, else the part's number times the count of
  /// split tiles, plus the tile's number among them.
  ir::Value share;
  ir::Value split_tiles;
};

/// Loops over this block's work. Splitting reads the launcher's `whole_tiles` and `parts`.
void for_each_work(Scope& b, const HopperConstants& c,
                   const std::function<void(const Work&)>& body);

}  // namespace mmagen::kernels
