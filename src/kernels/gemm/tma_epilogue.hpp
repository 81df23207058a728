#pragma once

#include "kernels/gemm/hopper_constants.hpp"

namespace mmagen::kernels {

/// The elements of D in 16 bytes. TMA stores whole chunks, even past the end of a row, so its map
/// must end at the last whole one.
int chunk_columns(const HopperPlan& plan);
/// Whether a row of D can end inside a chunk.
bool may_be_ragged(const HopperPlan& plan);

/// `store_rows(d_map, results, warp, row, col[, batch], ...)`: one consumer warp rounds its rows of
/// the tile and sends them through its own buffers, so it never waits for another warp.
ir::FunctionRef tma_epilogue(const HopperConstants& c);

}  // namespace mmagen::kernels
