#pragma once

#include "ir/builder.hpp"
#include "plan/tile/tile.hpp"

namespace mmagen::kernels {

/// `convert(to, from)` or `transpose(to, from)`; they may be one variable. Elements change type
/// where they are, and then move: within lanes if they can, else by movmatrix, else by shuffles.
ir::FunctionRef conversion_function(const TilePlan& plan, const ir::FragmentRef& to,
                                    const ir::FragmentRef& from, bool transposes);

}  // namespace mmagen::kernels
