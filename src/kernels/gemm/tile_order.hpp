// Which tile of D each block, or each cluster of blocks, computes.
#pragma once

#include "kernels/gemm/scope.hpp"

namespace mmagen::kernels {

struct TilePlace {
  ir::Value row;
  ir::Value col;
  ir::Value batch;
};

class TileOrder {
 public:
  struct Shape {
    ir::Value tile_m, tile_n, band_rows;
    ir::Value cluster_size = 1;  ///< Blocks, one above the other.
  };
  TileOrder(const KernelParts& parts, Shape shape);

  /// The work for whole clusters in all the batches, as the launcher computes it: an i64.
  [[nodiscard]] ir::Value count_on_host() const;
  [[nodiscard]] TilePlace locate(Scope& b, const ir::Value& tile) const;
  /// Loops over this block's tiles, in a persistent grid.
  void for_each_tile(Scope& b, const std::function<void(const TilePlace&)>& body) const;

 private:
  [[nodiscard]] ir::FunctionRef make_count() const;
  [[nodiscard]] ir::FunctionRef make_locate() const;
  [[nodiscard]] bool is_batched() const { return parts_.arguments.contains("batches"); }

  const KernelParts& parts_;
  Shape shape_;
  ir::FunctionRef count_;
  ir::FunctionRef locate_;
};

}  // namespace mmagen::kernels
