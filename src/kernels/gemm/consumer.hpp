// The consumer role of a warp-specialised kernel: a main loop and an epilogue, for each piece of
// work.
#pragma once

#include <vector>

#include "kernels/epilogue/epilogue.hpp"
#include "kernels/gemm/kernel_parts.hpp"
#include "kernels/pipeline/ring.hpp"
#include "kernels/pipeline/work_slots.hpp"

namespace mmagen::kernels {

/// From a warp's complete accumulator, with an array for each atom, to D: through split-K's
/// reduction, if any, and the epilogue.
void finish_tile(Scope& b, const KernelParts& parts, const GemmEpilogue& epilogue,
                 const std::vector<ir::Value>& atoms, const Work& work, const WarpPlace& warp);

/// `consume(warp[, d_map], ...)`, by whole warpgroups.
ir::FunctionRef consumer(KernelParts& parts, const Ring& ring,
                         const std::optional<WorkSlots>& slots);

}  // namespace mmagen::kernels
