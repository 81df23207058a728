// Every choice in the Hopper GEMM: a persistent grid whose blocks each have one producer warp,
// which fills a ring of stages by TMA, and one or two consumer warpgroups, which run wgmma on them.
#pragma once

#include <optional>

#include "catalog/instruction.hpp"
#include "plan/gemm.hpp"

namespace mmagen {

struct HopperPlan {
  static constexpr int warpgroup_threads = 128;
  static constexpr int warps_per_warpgroup = 4;
  static constexpr int barrier_bytes = 8;
  static constexpr int output_buffers = 2;  ///< For each consumer warp.

  Gemm gemm;  ///< Transposed if D is column-major.
  Instruction mma;

  int tile_m = 0;
  int tile_n = 0;
  int tile_k = 0;
  int stages = 0;
  int cluster = 1;  ///< Blocks, one above the other, that share each tile of B.
  int band = 1;     ///< Rows of cluster tiles that the grid walks together, to stay in L2.

  SharedTile a_tile;
  SharedTile b_tile;
  /// One warp's rows, as wide as the swizzle. Empty if lanes store D themselves.
  SharedTile output_tile;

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
  [[nodiscard]] bool stores_by_tma() const { return output_tile.lines != 0; }

  // Shared memory holds the ring, the output buffers, then a full and an empty barrier a stage.
  [[nodiscard]] int output_offset() const { return stages * stage_bytes(); }
  [[nodiscard]] int barrier_offset() const {
    return output_offset() + consumer_warps() * output_buffers * output_tile.bytes();
  }
  [[nodiscard]] int shared_bytes() const { return barrier_offset() + 2 * stages * barrier_bytes; }
};

/// Whether the target has a wgmma for these types in these orders.
bool hopper_serves(const Gemm& gemm, const Target& target);
/// Throws Refused for a tuning that cannot be.
HopperPlan plan_hopper(const Gemm& original, const Target& target, const Tuning& tuning);

}  // namespace mmagen
