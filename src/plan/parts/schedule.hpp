// How D is cut into tiles, and in which order CTAs take them.
#pragma once

#include <cstdint>
#include <optional>

namespace mmagen {

/// One CTA's rows and columns of D, and the depth of a k-block.
struct TileShape {
  int m = 0;
  int n = 0;
  int k = 0;

  /// Its rows of A, or its columns of B.
  [[nodiscard]] int extent(bool of_b) const { return of_b ? n : m; }
};

/// Split-K for the last wave: its tiles are cut along K, to occupy CTAs that would be idle.
struct SplitPlan {
  /// The workspace starts with a counter for each warp's rows of each split tile.
  static constexpr int counters_bytes = 16384;

  int most_parts = 1;
  int least_k_blocks = 1;  ///< In a part. A shorter one would not pay for its reduction.
  int most_ctas = 0;       ///< That hold a part. It bounds the workspace.

  [[nodiscard]] bool splits() const { return most_parts > 1; }
  [[nodiscard]] std::int64_t workspace_bytes(int accumulator_bytes) const {
    return splits() ? counters_bytes + std::int64_t{most_ctas} * accumulator_bytes : 0;
  }
};

struct SchedulePlan {
  /// Two words for each lane of a warp, and for their total.
  static constexpr int group_table_bytes = 8 * 33;
  /// A tile's place, its group, and that one's end and rows.
  static constexpr int work_slot_bytes = 20;

  TileShape tile;
  int cluster_rows = 1;      ///< CTAs, one above the other, that share each tile of B.
  int cluster_cols = 1;      ///< CTAs, side by side, that share each tile of A.
  bool is_cta_pair = false;  ///< They share B by multiplying together, and not by multicast.
  /// The height of a raster group, in clusters' tiles. The grid walks down each of its columns in
  /// turn, so that the tiles in progress share their inputs in L2.
  int raster_tiles = 1;
  bool rasters_across = false;  ///< The groups are that wide instead, and are walked row by row.
  /// If not 0, a tile that hangs over the last row moves up by a multiple of this, to lie inside A.
  int shift_rows = 0;
  /// The GPU deals CTAs out to so many chiplets in turn, each with an L2 of its own.
  int chiplets = 1;
  int ctas_per_sm = 1;  ///< That can be resident together.
  SplitPlan split;
  /// In the shared memory of a persistent CTA, where groups of rows have a table.
  std::optional<int> group_table_offset;

  [[nodiscard]] int cluster() const { return cluster_rows * cluster_cols; }
};

}  // namespace mmagen
