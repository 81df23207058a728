// The plan's numbers under the names that the generated code gives them.
#pragma once

#include "kernels/gemm/tile_order.hpp"
#include "plan/hopper_plan.hpp"

namespace mmagen::kernels {

struct HopperConstants {
  HopperConstants(KernelParts& kernel_parts, const HopperPlan& hopper_plan)
      : parts(kernel_parts), plan(hopper_plan) {}

  /// A 1 needs no name, and folds away without one.
  ir::Value count(std::string_view name, int value, std::string note) {
    return value == 1 ? 1 : parts.constant(name, value, std::move(note));
  }

  KernelParts& parts;
  const HopperPlan& plan;
  ir::Value tile_m = parts.constant("tile_m", plan.tile_m);
  ir::Value tile_n = parts.constant("tile_n", plan.tile_n);
  ir::Value tile_k = parts.constant("tile_k", plan.tile_k);
  ir::Value cluster_rows = count("cluster_rows", plan.cluster_rows,
                                 "Blocks, one above the other, that share each tile of B.");
  ir::Value cluster_cols =
      count("cluster_cols", plan.cluster_cols, "Blocks, side by side, that share each tile of A.");
  ir::Value cluster_size = cluster_rows * cluster_cols;
  ir::Value band_rows =
      parts.constant("band_rows", plan.band, "In tiles; see locate_tile.");
  ir::Value stages = parts.constant("stages", plan.stages);
  ir::Value stage_bytes =
      parts.constant("stage_bytes", plan.stage_bytes(), "A tile of A, then one of B.");
  ir::Value full_offset = parts.constant("full_offset", plan.barrier_offset());
  ir::Value empty_offset =
      parts.constant("empty_offset", full_offset + stages * HopperPlan::barrier_bytes);
  ir::Value threads = parts.constant("threads", plan.threads());
  ir::Value shared_bytes = parts.constant("shared_bytes", plan.shared_bytes());
  TileOrder order{parts, {tile_m, tile_n, band_rows, cluster_rows, cluster_cols}};
};

}  // namespace mmagen::kernels
