#pragma once

#include "ir/ir.hpp"
#include "plan/tile/tile.hpp"

namespace mmagen::kernels {

/// A tile's types and functions. Its first kernel is that of an `mma` module; the others are its
/// checks.
ir::Module tile_module(const Spec& spec, const TilePlan& plan);

}  // namespace mmagen::kernels
