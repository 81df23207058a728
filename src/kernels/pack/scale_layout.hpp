// Block scales in memory: [row][block of K], or in the tiles of 128 x 4 that cuBLAS and CUTLASS
// use.
#pragma once

#include "kernels/host/launching.hpp"

namespace mmagen::kernels {

/// `swizzled_index(row, block, blocks)`
ir::FunctionRef swizzled_scale_index();
/// `swizzled_bytes(rows, blocks)`
ir::FunctionRef swizzled_scale_bytes();
/// Adds that, `swizzle_scales` and `unswizzle_scales`, with their kernel.
void add_scale_converters(ir::Module& module);

}  // namespace mmagen::kernels
