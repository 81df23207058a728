// Scales that vary along K, where no instruction takes them. The accumulators hold a partial sum
// over which neither scale changes, and are then scaled and added to totals in f32.
#pragma once

#include "kernels/gemm/warp_parts.hpp"

namespace mmagen::kernels {

/// `add_scaled(totals, acc, step, part, down, across)`, which leaves `acc` zero. `part` counts the
/// step's partial sums, the last two are the warp's first instructions, and `layout` is its own.
ir::FunctionRef add_scaled_sums(const std::vector<PlaneParts>& planes, const Layout& layout,
                                const ir::Variable& totals, const ir::Variable& acc);

}  // namespace mmagen::kernels
