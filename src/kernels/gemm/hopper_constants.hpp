// The plan's numbers under the names that the generated code gives them.
#pragma once

#include "kernels/gemm/tile_order.hpp"
#include "plan/hopper_plan.hpp"

namespace mmagen::kernels {

struct HopperConstants {
  HopperConstants(KernelParts& kernel_parts, const HopperPlan& hopper_plan)
      : parts(kernel_parts), plan(hopper_plan) {}

  KernelParts& parts;
  const HopperPlan& plan;
  ir::Value tile_m = parts.constant("tile_m", plan.tile_m);
  ir::Value tile_n = parts.constant("tile_n", plan.tile_n);
  ir::Value tile_k = parts.constant("tile_k", plan.tile_k);
  ir::Value threads = parts.constant("threads", plan.threads());
  ir::Value cluster_size = parts.constant(
      "cluster_size", plan.cluster, "Blocks, one above the other, that share each tile of B.");
  ir::Value band_rows =
      parts.constant("band_rows", plan.band, "In cluster tiles; see locate_tile.");
  ir::Value stages = parts.constant("stages", plan.stages);
  ir::Value line_bytes =
      parts.constant("line_bytes", plan.a_tile.width(), "Of a box that TMA copies.");
  ir::Value a_bytes = parts.constant("a_bytes", tile_m* line_bytes);
  ir::Value stage_bytes =
      parts.constant("stage_bytes", a_bytes + tile_n * line_bytes, "A tile of A, then one of B.");
  ir::Value full_offset = parts.constant("full_offset", plan.barrier_offset());
  ir::Value empty_offset =
      parts.constant("empty_offset", full_offset + stages * HopperPlan::barrier_bytes);
  ir::Value shared_bytes = parts.constant("shared_bytes", plan.shared_bytes());
  TileOrder order{parts, {tile_m, tile_n, band_rows, cluster_size}};
};

}  // namespace mmagen::kernels
