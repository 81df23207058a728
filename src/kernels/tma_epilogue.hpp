#pragma once

#include "kernels/hopper_constants.hpp"

namespace mmagen::kernels {

/// The elements of D in 16 bytes. TMA stores whole chunks, even past the end of a row, so its map
/// must end at the last whole one.
int chunk_columns(const HopperGemmPlan& plan);
/// Whether a row of D can end inside a chunk.
bool may_be_ragged(const HopperGemmPlan& plan);

/// Adds the parameters `d` and `ldd` if D may be ragged, for plain stores of the last columns.
std::vector<ir::Value> ragged_parameters(ir::Builder& b, const HopperGemmPlan& plan);

/// `store_rows(d_map, acc, warp, row, col[, m, n, d, ldd])`: one consumer warp rounds its rows of
/// the tile and sends them through its own buffers, so it never waits for another warp.
ir::FunctionRef tma_epilogue(const HopperConstants& c);

}  // namespace mmagen::kernels
