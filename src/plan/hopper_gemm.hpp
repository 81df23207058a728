// Every choice in the Hopper GEMM: a persistent grid whose blocks each have one producer warp,
// which fills a ring of stages by TMA, and one or two consumer warpgroups, which run wgmma on them.
#pragma once

#include <optional>

#include "catalog/instruction.hpp"
#include "spec/spec.hpp"

namespace mmagen {

struct HopperGemmPlan {
  static constexpr int warpgroup_threads = 128;
  static constexpr int warps_per_warpgroup = 4;
  static constexpr int barrier_bytes = 8;
  static constexpr int output_buffers = 2;  ///< For each consumer warp.
  /// What TMA needs of a matrix's address and stride, in bytes.
  static constexpr int alignment = 16;
  /// So that a tile's number fits in 32 bits.
  static constexpr std::int64_t max_result_elements = std::int64_t{1} << 40;

  Instruction mma;
  Element output{};
  std::optional<int> m, n, k;  ///< Empty if dynamic.

  int tile_m = 0;
  int tile_n = 0;
  int tile_k = 0;
  int stages = 0;
  int cluster = 1;  ///< Blocks, one above the other, that share each tile of B.
  int band = 1;     ///< Rows of cluster tiles that the grid walks together, to stay in L2.

  SharedTile a_tile;
  SharedTile b_tile;
  SharedTile output_tile;  ///< One warp's rows, as wide as the swizzle.

  /// For each thread, if the producer must hand registers to the consumers.
  struct Registers {
    int producer = 0;
    int consumer = 0;
  };
  std::optional<Registers> registers;

  [[nodiscard]] int consumers() const { return tile_m / mma.form.m; }
  [[nodiscard]] int consumer_warps() const { return consumers() * warps_per_warpgroup; }
  [[nodiscard]] int threads() const { return (1 + consumers()) * warpgroup_threads; }
  [[nodiscard]] int stage_bytes() const { return a_tile.bytes() + b_tile.bytes(); }

  // Shared memory holds the ring, the output buffers, then a full and an empty barrier a stage.
  [[nodiscard]] int output_offset() const { return stages * stage_bytes(); }
  [[nodiscard]] int barrier_offset() const {
    return output_offset() + consumer_warps() * output_buffers * output_tile.bytes();
  }
  [[nodiscard]] int shared_bytes() const { return barrier_offset() + 2 * stages * barrier_bytes; }
};

/// Throws Refused.
HopperGemmPlan plan_hopper_gemm(const Spec& spec, const Target& target);
/// `spec`, changed as little as it takes for the Hopper GEMM to serve it.
Spec nearest_hopper_gemm(Spec spec);
/// `spec` with the plan's choices as its tuning.
Spec with_choices(Spec spec, const HopperGemmPlan& plan);

}  // namespace mmagen
