// Every choice in one Hopper kernel: a persistent grid whose blocks each have one producer warp,
// which fills a ring of stages by TMA, and up to three consumer warpgroups, which multiply them.
#pragma once

#include <optional>

#include "catalog/instruction.hpp"
#include "plan/gemm.hpp"

namespace mmagen {

struct HopperPlan {
  static constexpr int warpgroup_threads = 128;
  static constexpr int warps_per_warpgroup = 4;
  static constexpr int warp_rows = 16;
  /// A strip is the rows of a tile that one wgmma multiplies.
  static constexpr int strip_rows = warps_per_warpgroup * warp_rows;
  static constexpr int barrier_bytes = 8;
  /// A piece is the part of a warp's rows of D that leaves in one TMA store.
  static constexpr int piece_words = 16;    ///< In each lane.
  static constexpr int output_buffers = 2;  ///< For each consumer warp.
  /// The multiprocessors of a whole GH100. It bounds the blocks that split K, and so the workspace.
  static constexpr int most_split_blocks = 144;
  /// The workspace starts with a counter for each 16 rows of each split tile.
  static constexpr int counters_bytes = 16384;

  Gemm gemm;  ///< Transposed if that suits D's order or a small M.
  /// A wgmma as wide as the tile or, for f64, which has none, an mma.sync.
  Instruction mma;

  int tile_m = 0;
  int tile_n = 0;
  int tile_k = 0;
  int stages = 0;
  int cluster_rows = 1;  ///< Blocks, one above the other, that share each tile of B.
  int cluster_cols = 1;  ///< Blocks, side by side, that share each tile of A.
  int band = 1;          ///< Rows of cluster tiles that the grid walks together, to stay in L2.
  /// The most parts that a tile of the last wave is cut into, along K, to occupy idle blocks.
  int split_k = 1;
  int least_part_steps = 1;  ///< A shorter part would not pay for its reduction.
  int held_pieces = 0;       ///< They wait in registers, and leave during the next tile's products.
  // Steps that go to L2 while the kernel before this one still runs. Each delays the first loads.
  int prefetch = 0;  ///< Of weights that are read only once.
  int warm_up = 0;   ///< Of any other input.

  SharedTile a_tile;
  SharedTile b_tile;
  /// One piece, as wide as the swizzle. Empty if lanes store D themselves.
  SharedTile output_tile;

  /// For each thread, if the producer must hand registers to the consumers.
  struct Registers {
    int producer = 0;
    int consumer = 0;
  };
  std::optional<Registers> registers;

  [[nodiscard]] int cluster() const { return cluster_rows * cluster_cols; }
  /// Those of one consumer in one tile.
  [[nodiscard]] int strips() const { return tile_m == 256 ? 2 : 1; }
  [[nodiscard]] int consumers() const { return tile_m / strip_rows / strips(); }
  [[nodiscard]] int consumer_warps() const { return consumers() * warps_per_warpgroup; }
  /// Only whole warpgroups can give up registers.
  [[nodiscard]] int threads() const {
    return consumers() * warpgroup_threads + (registers ? warpgroup_threads : 32);
  }
  [[nodiscard]] bool promotes() const { return gemm.needs_promotion(mma); }
  /// A warp's sums in one strip.
  [[nodiscard]] Layout warp_layout() const {
    return {{{4, cols(2)}, {8, rows(1)}}, {{2, cols(1)}, {2, rows(8)}, {tile_n / 8, cols(8)}}};
  }
  /// The variables that hold them; f16 sums go two to a register.
  [[nodiscard]] int strip_sums() const {
    return tile_n / (gemm.accumulator == Element::f16 ? 4 : 2);
  }

  [[nodiscard]] bool stores_by_tma() const { return output_tile.lines != 0; }
  [[nodiscard]] int piece_cols() const { return output_tile.line_bytes * 8 / bits_of(gemm.d); }
  /// Where the tile is no multiple of a piece, the last two overlap.
  [[nodiscard]] int strip_pieces() const { return (tile_n + piece_cols() - 1) / piece_cols(); }

  // Shared memory holds the ring, the output buffers, then a full and an empty barrier a stage.
  [[nodiscard]] int stage_bytes() const { return a_tile.bytes() + b_tile.bytes(); }
  [[nodiscard]] int output_offset() const { return stages * stage_bytes(); }
  [[nodiscard]] int barrier_offset() const {
    return output_offset() + consumer_warps() * output_buffers * output_tile.bytes();
  }
  [[nodiscard]] int shared_bytes() const { return barrier_offset() + 2 * stages * barrier_bytes; }

  [[nodiscard]] int sums_bytes() const { return tile_m * tile_n * bits_of(gemm.accumulator) / 8; }
  [[nodiscard]] std::int64_t workspace_bytes() const {
    return split_k == 1 ? 0 : counters_bytes + std::int64_t{most_split_blocks} * sums_bytes();
  }
  /// The tuning that gives this plan.
  [[nodiscard]] Tuning tuning() const;
};

/// Whether the target has TMA and an instruction for these types in these orders.
bool hopper_serves(const Gemm& gemm, const Target& target);
/// Throws Refused for a tuning that cannot be.
HopperPlan plan_hopper(const Gemm& original, const Target& target, const Tuning& tuning);

}  // namespace mmagen
