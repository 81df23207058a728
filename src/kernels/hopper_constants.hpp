// The plan's numbers under the names that the generated code gives them.
#pragma once

#include "ir/builder.hpp"
#include "plan/hopper_gemm.hpp"

namespace mmagen::kernels {

class HopperConstants {
 private:
  std::vector<ir::VariableRef> all_;  // Before the constants, which add themselves to it.
  ir::Value add(std::string name, const ir::Value& value, std::string note = "");

 public:
  explicit HopperConstants(const HopperGemmPlan& hopper_plan) : plan(hopper_plan) {}

  /// In the order in which they read best.
  [[nodiscard]] const std::vector<ir::VariableRef>& all() const { return all_; }

  const HopperGemmPlan& plan;
  ir::Value tile_m = add("tile_m", plan.tile_m);
  ir::Value tile_n = add("tile_n", plan.tile_n);
  ir::Value tile_k = add("tile_k", plan.tile_k);
  ir::Value threads = add("threads", plan.threads());
  ir::Value cluster_size =
      add("cluster_size", plan.cluster, "Blocks, one above the other, that share each tile of B.");
  ir::Value band_rows = add("band_rows", plan.band, "In cluster tiles; see locate_tile.");
  ir::Value stages = add("stages", plan.stages);
  ir::Value row_bytes = add("row_bytes", plan.a_tile.line_bytes, "Of a tile of A or B.");
  ir::Value a_bytes = add("a_bytes", tile_m* row_bytes);
  ir::Value stage_bytes =
      add("stage_bytes", a_bytes + tile_n * row_bytes, "A tile of A, then one of B.");
  ir::Value piece_rows =
      add("piece_rows", plan.output_tile.lines, "A piece of D leaves in one store.");
  ir::Value piece_cols = add("piece_cols", plan.output_tile.line_bytes * 8 / bits_of(plan.output));
  ir::Value piece_bytes = add("piece_bytes", plan.output_tile.bytes());
  ir::Value pieces_offset =
      add("pieces_offset", plan.output_offset(), "In shared memory, after the stages.");
  ir::Value full_offset = add("full_offset", plan.barrier_offset());
  ir::Value empty_offset =
      add("empty_offset", full_offset + stages * HopperGemmPlan::barrier_bytes);
  ir::Value shared_bytes = add("shared_bytes", plan.shared_bytes());
};

inline ir::Value HopperConstants::add(std::string name, const ir::Value& value, std::string note) {
  ir::Value named = ir::constant(std::move(name), value, std::move(note));
  all_.push_back(named.as<ir::Read>()->variable);
  return named;
}

}  // namespace mmagen::kernels
