#pragma once

#include "ir/builder.hpp"
#include "plan/hopper_gemm.hpp"

namespace mmagen::kernels {

/// `store_rows(d_map, acc, warp, row, col)`: one consumer warp rounds its 16 rows of the tile and
/// sends them through its own buffers, so it never waits for another warp.
ir::FunctionRef tma_epilogue(const HopperGemmPlan& plan);

/// The columns of D in one buffer.
int columns_per_store(const HopperGemmPlan& plan);

}  // namespace mmagen::kernels
