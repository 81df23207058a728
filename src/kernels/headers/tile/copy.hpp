// A swizzled tile in shared memory, and the copies between it and global memory.
#pragma once

#include "kernels/headers/mma/fragment_transfer.hpp"
#include "plan/tile/tile.hpp"

namespace mmagen::kernels {

struct SharedTileApi {
  ir::FragmentRef type;
  ir::FunctionRef offset;  ///< (row, col)
  /// (tile, memory, stride), then rows and cols for the bounded ones. Each is called by all the
  /// staging's warps.
  ir::FunctionRef copy_in;
  ir::FunctionRef bounded_copy_in;
  ir::FunctionRef copy_out;
  ir::FunctionRef bounded_copy_out;
};

SharedTileApi shared_tile_api(const TilePlan& plan, Role role);

/// Where copies are not asynchronous, these do nothing.
ir::FunctionRef commit_tile_copies(const Target& target);
ir::FunctionRef wait_for_tile_copies(const Target& target);

}  // namespace mmagen::kernels
