#include "kernels/pipeline/tile_scheduler.hpp"

#include "ir/ops/thread.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Value split_argument(std::string name) {
  return read(std::make_shared<Variable>(Variable{std::move(name), u32}));
}

}  // namespace

TileScheduler::TileScheduler(KernelContext& context, const SchedulePlan& its_plan)
    : plan(its_plan),
      tiling(context, plan),
      order(context, tiling),
      split{split_argument("whole_tiles"), split_argument("parts")} {}

Work TileScheduler::whole_tile(Scope& b, const Value& tile) const {
  Work work{.tile = order.locate(b, tile),
            .bounds = {b.args.m(), b.args.n()},
            .k_begin = 0,
            .k_end = b.args.k};
  if (plan.shift_rows == 0) return work;
  b.note("TMA is slow to fill in missing rows, so the last tiles move up to lie inside A.");
  work.first_own_row = work.tile.row;
  work.discarded_row = ceil_div(work.bounds.rows, plan.shift_rows) * plan.shift_rows;
  const Value lowest = b.let("lowest", work.discarded_row - tiling.m);
  work.tile.row = b.let("top", select(lowest < 0, 0, smaller(work.first_own_row, lowest)));
  return work;
}

Work TileScheduler::only_work(Scope& b) const { return whole_tile(b, ops::block_index(b.vendor)); }

void TileScheduler::for_each_work(Scope& b, const std::function<void(const Work&)>& body) const {
  const Value tiles = b.let("tiles", order.count());
  const Value clusters = b.let("clusters", ops::grid_blocks(Vendor::nvidia) / tiling.cluster_size);
  if (plan.split.splits()) return for_each_split_work(b, tiles, clusters, body);
  b.loop("tile", {ops::block_index(Vendor::nvidia) / tiling.cluster_size, tiles, clusters},
         [&](const Value& tile) {
           Work work = whole_tile(b, tile);
           work.is_last = tile + clusters >= tiles;
           body(work);
         });
}

void TileScheduler::for_each_split_work(Scope& b, const Value& tiles, const Value& clusters,
                                        const std::function<void(const Work&)>& body) const {
  const Value split_tiles = b.let("split_tiles", tiles - split.whole_tiles);
  const Value k_blocks = b.let("steps", ceil_div(cast(u32, b.args.k), tiling.k));
  const Value items = b.let("items", split.whole_tiles + split_tiles * split.parts);
  b.loop("item", {ops::block_index(Vendor::nvidia) / tiling.cluster_size, items, clusters},
         [&](const Value& item) {
           const Value share = b.let("share", cast(i32, item - split.whole_tiles));
           const Value tile = b.variable("tile", item);
           const Value k_begin = b.variable("k_begin", 0);
           const Value k_end = b.variable("k_end", b.args.k);
           b.when(share >= 0, [&] {
             const Value part = b.let("part", share / split_tiles);
             b.assign(tile, item - part * split_tiles);
             b.assign(k_begin, part * k_blocks / split.parts * tiling.k);
             b.assign(k_end, (part + 1) * k_blocks / split.parts * tiling.k);
           });
           Work work = whole_tile(b, tile);
           work.k_begin = k_begin;
           work.k_end = k_end;
           work.is_last = item + clusters >= items;
           work.split_tiles = split_tiles;
           work.share = share;
           body(work);
         });
}

}  // namespace mmagen::kernels
