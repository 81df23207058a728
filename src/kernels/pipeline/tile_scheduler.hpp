// What each CTA, or each cluster of a persistent grid, works on, and in what order.
#pragma once

#include "kernels/pipeline/group_table.hpp"
#include "kernels/pipeline/tile_order.hpp"

namespace mmagen::kernels {

/// Parameters of a kernel that splits K, which the launcher computes from the grid's size.
struct SplitArguments {
  ir::Value whole_tiles;  ///< The first tiles. Each of the others is split `count` ways.
  ir::Value count;
};

class TileScheduler {
 public:
  TileScheduler(KernelContext& context, const SchedulePlan& its_plan);

  /// By the whole CTA of a persistent grid, before the barrier that ends its set-up.
  void prepare(Scope& b) const;
  /// As an i64 in a function of the launcher: the tiles of whole clusters, or with groups of rows
  /// the most that there can be.
  [[nodiscard]] ir::Value most_tiles() const;
  /// All that a CTA has, unless the grid is persistent. If it has none, it returns.
  [[nodiscard]] Work first_work(Scope& b) const;
  [[nodiscard]] Work whole_tile(Scope& b, const ir::Value& tile) const;
  /// In a persistent grid. Each warp role runs this loop for itself. Where K is not split, it may
  /// have a quicker way to `locate` a tile than `whole_tile`.
  void for_each_work(Scope& b, const std::function<void(const Work&)>& body,
                     const std::function<Work(const ir::Value& tile)>& locate = {}) const;

  const SchedulePlan& plan;
  const Tiling tiling;
  const TileOrder order;
  const SplitArguments split;

 private:
  /// Those of one slab of a group.
  [[nodiscard]] ir::Value tiles_across() const;
  [[nodiscard]] ir::Value count_tiles() const;
  [[nodiscard]] Work tile_in_group(Scope& b, const ir::Value& tile) const;
  /// Gives the work's range of K in whole k-blocks.
  [[nodiscard]] Work split_work(Scope& b, const ir::Value& item, const ir::Value& split_tiles,
                                const ir::Value& k_blocks) const;
  void for_each_split_work(Scope& b, const ir::Value& tiles, const ir::Value& clusters,
                           const std::function<void(const Work&)>& body) const;

  const GemmArguments& args_;
  std::optional<GroupTable> groups_;
};

}  // namespace mmagen::kernels
