// Every choice in one Hopper kernel: a persistent grid whose blocks each have one producer warp,
// which fills a ring of stages by TMA, and up to three consumer warpgroups, which multiply them.
#pragma once

#include <optional>

#include <algorithm>
#include "catalog/instruction.hpp"
#include "plan/feed.hpp"
#include "plan/gemm.hpp"
#include "plan/weight_format.hpp"
#include "support/arithmetic.hpp"

namespace mmagen {

/// The K in 128 bytes of the instruction's B.
inline int line_depth(const Gemm& gemm) { return 1024 / bits_of(gemm.b.multiplied_as); }

/// The scales of one input that a tile needs in one round. Each serves a line of `span` rows or
/// columns.
struct ScaleLines {
  int span = 1;
  int count = 0;
  int in_each_lane = 0;  ///< Of a consumer.
};

struct HopperPlan {
  static constexpr int warpgroup_threads = 128;
  static constexpr int warps_per_warpgroup = 4;
  static constexpr int warp_rows = 16;
  /// A strip is the rows of a tile that one wgmma multiplies.
  static constexpr int strip_rows = warps_per_warpgroup * warp_rows;
  static constexpr int barrier_bytes = 8;
  static constexpr int scale_warps = 3;  ///< The rest of the producer's warpgroup.
  /// A piece is the part of a warp's rows of D that leaves in one TMA store.
  static constexpr int piece_words = 16;  ///< In each lane.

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

  /// The steps by which the first of two consumers finishes a tile before the second. It
  /// gets one more in the last tile, after which the ring need not be refilled.
  int head_start = 0;
  /// A, B, then what packing made for A.
  std::vector<Feed> feeds;
  std::optional<WeightFormat> weights;  ///< If they are narrow.

  /// One piece, as it lies in D. Empty if lanes store D themselves.
  SharedTile output_tile;
  int output_buffers = 2;  ///< For each consumer warp.

  /// For each thread, if the producer must hand registers to the consumers.
  struct Registers {
    int producer = 0;
    int consumer = 0;
  };
  std::optional<Registers> registers;

  [[nodiscard]] const Feed& feed(std::string_view name) const {
    return *std::ranges::find(feeds, name, &Feed::name);
  }
  [[nodiscard]] SharedTile a_tile() const { return feeds[0].tile(); }
  [[nodiscard]] SharedTile b_tile() const { return feeds[1].tile(); }
  [[nodiscard]] int cluster() const { return cluster_rows * cluster_cols; }
  /// Those of one consumer in one tile.
  [[nodiscard]] int strips() const { return tile_m == 256 ? 2 : 1; }
  [[nodiscard]] int consumers() const { return tile_m / strip_rows / strips(); }
  [[nodiscard]] int consumer_warps() const { return consumers() * warps_per_warpgroup; }
  /// Only whole warpgroups can give up registers.
  [[nodiscard]] bool has_producer_warpgroup() const {
    return registers || gemm.scales_partial_sums();
  }
  [[nodiscard]] int threads() const {
    return consumers() * warpgroup_threads + (has_producer_warpgroup() ? warpgroup_threads : 32);
  }
  /// Whether it adds up partial sums, each over `round_k` of K, outside the instruction.
  [[nodiscard]] bool promotes() const {
    return gemm.needs_promotion(mma) || gemm.scales_partial_sums();
  }
  [[nodiscard]] int round_k() const { return std::min({128, gemm.shortest_block(), tile_k}); }
  [[nodiscard]] ScaleLines scale_lines(Role side) const;
  [[nodiscard]] int round_scales() const {
    return scale_lines(Role::a).count + scale_lines(Role::b).count;
  }
  /// The instructions along a step.
  [[nodiscard]] int slices() const { return tile_k / mma.form.k; }
  /// The lines of 128 bytes that a step takes of a row of B.
  [[nodiscard]] int depth() const { return tile_k / line_depth(gemm); }
  /// Those that a wgmma reads, beside its sums.
  [[nodiscard]] int slice_registers() const {
    if (weights) return weights->registers();
    return gemm.a.is_sparse() ? 1 : 0;
  }
  /// The slices that are issued, and waited for, together.
  [[nodiscard]] int batch_slices() const;
  [[nodiscard]] int input_registers() const {
    return (promotes() ? 1 : 2) * batch_slices() * strips() * slice_registers();
  }
  /// Small tiles serve a wave or two, and are quick to add up if K is split.
  [[nodiscard]] bool is_small() const { return tile_m * tile_n <= 128 * 64; }
  /// A warp's sums in one strip.
  [[nodiscard]] Layout warp_layout() const {
    return {{{4, cols(2)}, {8, rows(1)}}, {{2, cols(1)}, {2, rows(8)}, {tile_n / 8, cols(8)}}};
  }
  /// The variables that hold them; f16 sums go two to a register.
  [[nodiscard]] int strip_sums() const {
    return tile_n / (gemm.accumulator == Element::f16 ? 4 : 2);
  }

  [[nodiscard]] bool stores_by_tma() const { return output_tile.lines != 0; }
  [[nodiscard]] int piece_cols() const { return piece_words * 64 / bits_of(gemm.d); }
  /// Where the tile is no multiple of a piece, the last two overlap.
  [[nodiscard]] int strip_pieces() const { return (tile_n + piece_cols() - 1) / piece_cols(); }

  // Shared memory holds the ring, the output buffers, a full and an empty barrier a stage, and
  // that of the head start.
  [[nodiscard]] int scales_offset() const { return feeds.back().offset + feeds.back().bytes(); }
  [[nodiscard]] int stage_bytes() const {
    return round_up(scales_offset() + tile_k / round_k() * round_scales() * 4,
                    SharedTile::alignment);
  }
  [[nodiscard]] int arriving_bytes() const;
  /// What 128 elements of the instruction's A or B take in memory.
  [[nodiscard]] int bytes_per_128(bool of_b) const;
  [[nodiscard]] int output_offset() const { return stages * stage_bytes(); }
  [[nodiscard]] int barrier_offset() const {
    return output_offset() + consumer_warps() * output_buffers * output_tile.bytes();
  }
  [[nodiscard]] int shared_bytes() const {
    // With less, two blocks could land on one multiprocessor while another has none.
    constexpr int over_half = 114 * 1024;
    return std::max(barrier_offset() + (2 * stages + 1) * barrier_bytes, over_half);
  }

  [[nodiscard]] int sums_bytes() const { return tile_m * tile_n * bits_of(gemm.sums_type()) / 8; }
  [[nodiscard]] std::int64_t workspace_bytes() const {
    return split_k == 1 ? 0 : counters_bytes + std::int64_t{most_split_blocks} * sums_bytes();
  }
  /// The tuning that gives this plan.
  [[nodiscard]] Tuning tuning() const;
};

/// Whether the target has TMA and an instruction for these types in these orders.
bool hopper_serves(const Gemm& gemm, const Target& target);
/// Whether the kernel must compute the transpose, or must not; empty if it is free to choose.
std::optional<bool> forced_transposition(const Gemm& gemm);
/// Throws Refused for a tuning that cannot be.
HopperPlan plan_hopper(const Gemm& original, const Target& target, const Tuning& tuning);

}  // namespace mmagen
