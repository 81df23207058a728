// Each lane rounds its own results and stores them, as widely as their layout allows.
#pragma once

#include "kernels/epilogue/warp_results.hpp"

namespace mmagen::kernels {

/// `results` has a number for each slot of `layout`, and `lane` is the place of the first.
void store_directly(Scope& b, Element type, Order order, const Layout& layout, const Bounds& bounds,
                    const ir::Value& results, const TilePlace& lane);

}  // namespace mmagen::kernels
