// A number for each of a tile's columns, such as a bias, fetched before the tile's products so that
// its latency hides. Each lane keeps two of every 64 columns, and shuffles hand them to the lanes
// whose results need them.
#pragma once

#include <array>

#include "kernels/pipeline/work.hpp"
#include "kernels/scope.hpp"
#include "plan/gemm.hpp"

namespace mmagen::kernels {

struct ColumnSource {
  std::string name;
  int bits = 0;
  std::function<ir::Value(const ir::Value& col)> load;  ///< Gives the bits in a u32.
  std::function<ir::Value(const ir::Value& bits)> number;
};

ColumnSource bias_source(Scope& b, const Gemm& gemm);
ColumnSource scale_source(Scope& b, const Gemm& gemm, const ir::Value& batch);

class TileColumns {
 public:
  TileColumns(Scope& b, ColumnSource source, int tile_n, const Work& work);

  /// Those of this lane's two columns among the tile's eight number `group`, a constant.
  [[nodiscard]] std::array<ir::Value, 2> of_group(const ir::Value& group) const;

 private:
  Scope& b_;

  ColumnSource source_;
  int words_per_pair_;
  ir::Value words_;
};

}  // namespace mmagen::kernels
