// A bias along a tile's columns, fetched before the tile's products so that its latency hides. Each
// lane keeps two of every 64 columns, and shuffles hand them to the lanes whose results need them.
#pragma once

#include "kernels/gemm/hopper_constants.hpp"

namespace mmagen::kernels {

class TileBias {
 public:
  TileBias(Scope& b, const HopperConstants& c, const ir::Value& tile_col);

  /// The bias of this lane's two columns among the tile's eight number `group`, a constant.
  [[nodiscard]] std::array<ir::Value, 2> of_group(const ir::Value& group) const;

 private:
  Scope& b_;
  const HopperConstants& c_;
  int words_per_pair_;
  ir::Value words_;
};

}  // namespace mmagen::kernels
