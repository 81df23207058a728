// What the kernels share that have a CTA for each tile, and warps that issue their own products.
#pragma once

#include "kernels/gemm/kernel_parts.hpp"
#include "kernels/mainloop/warp_tile.hpp"

namespace mmagen::kernels {

ir::Function warp_kernel_header(const std::string& symbol, KernelParts& parts);
ir::Value first_k_block(Scope& b, const KernelParts& parts, const Work& work);
/// Each warp stores its part of the tile, after adding up split-K's parts if it is the last to have
/// one.
void store_warp_tile(Scope& b, KernelParts& parts, const Work& work, const WarpTile& tile,
                     const ir::Value& accumulator);

}  // namespace mmagen::kernels
