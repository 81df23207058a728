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
    ir::Value cluster_rows = 1, cluster_cols = 1;  ///< In blocks. One of them is 1.
  };
  TileOrder(const KernelParts& parts, Shape shape);

  /// The tiles of whole clusters in all the batches: in a kernel, and as an i64 in the launcher.
  [[nodiscard]] ir::Value count(Scope& b) const;
  [[nodiscard]] ir::Value count_on_host() const;
  [[nodiscard]] TilePlace locate(Scope& b, const ir::Value& tile) const;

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
