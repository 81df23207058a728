// Adds up the parts of a tile that was cut along K. Nobody waits for another block, so the grid
// need not be resident all at once.
#pragma once

#include "kernels/gemm/hopper_constants.hpp"

namespace mmagen::kernels {

/// `add_parts(sums..., share, split_tiles, rows, ...)`, by a warp that holds the tile's 16 rows
/// number `rows` and those of its further strips. True for the last to arrive, whose `sums` are
/// then the whole tile's, added in one order.
ir::FunctionRef add_parts(const HopperConstants& c, const std::vector<ir::Value>& strips);

}  // namespace mmagen::kernels
