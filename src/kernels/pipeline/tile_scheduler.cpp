#include "kernels/pipeline/tile_scheduler.hpp"

#include "ir/ops/thread.hpp"
#include "plan/parts/warp_roles.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Value split_argument(std::string name) {
  return read(std::make_shared<Variable>(Variable{std::move(name), u32}));
}

/// `shift_up(row, padded_m)`
FunctionRef shift_up(const KernelContext& context, const Tiling& tiling) {
  Scope b(
      context,
      {.name = "shift_up",
       .summary = "TMA is slow to fill in missing rows, so the last tiles move up to lie inside A.",
       .result = i32});
  const Value row = b.parameter("row", i32);
  const Value lowest = b.let("lowest", b.parameter("padded_m", i32) - tiling.m);
  b.give(select(lowest < 0, 0, smaller(row, lowest)));
  return b.finish();
}

/// `locate_item(item, split_tiles, k_blocks, tile, k_begin, k_end, ...)`
FunctionRef locate_item(const KernelContext& context, const Tiling& tiling,
                        const SplitArguments& split) {
  Scope b(context,
          {.name = "locate_item",
           .summary = "Split-K: the first items of work are whole tiles. Each of the other "
                      "`split_tiles` tiles is `splits` items, with a range of K each."});
  const Value item = b.parameter("item", u32);
  const Value split_tiles = b.parameter("split_tiles", u32);
  const Value k_blocks = b.parameter("k_blocks", u32);
  const Value tile = b.parameter({"tile", u32, Storage::output});
  const Value k_begin = b.parameter({"k_begin", i32, Storage::output});
  const Value k_end = b.parameter({"k_end", i32, Storage::output});
  const Value split_item = b.let("split_item", cast(i32, item - split.whole_tiles));
  b.assign(tile, item);
  b.assign(k_begin, 0);
  b.assign(k_end, b.args.k);
  b.when(split_item >= 0, [&] {
    const Value which = b.let("split", split_item / split_tiles);
    b.assign(tile, item - which * split_tiles);
    b.assign(k_begin, which * k_blocks / split.count * tiling.k);
    b.assign(k_end, (which + 1) * k_blocks / split.count * tiling.k);
  });
  return b.finish();
}

/// `item_for_chiplet(cta, tiles)`
FunctionRef item_for_chiplet(const KernelContext& context, int chiplets) {
  constexpr int run = 32;  // About what a chiplet works on at once.
  Scope b(context,
          {.name = "item_for_chiplet",
           .summary = formatted(
               "The GPU deals CTAs out to {} chiplets in turn. This gives each chiplet runs of up "
               "to {} consecutive tiles, which share A and B in its own L2.",
               chiplets, run),
           .result = u32});
  const Value cta = b.parameter("cta", u32);
  const Value tiles = b.parameter("tiles", u32);
  const Value place = b.let("place", cta % (chiplets * run));
  const Value first = b.let("first", cta - place);
  const Value count = b.let("count", smaller(tiles - first, chiplets * run));
  const Value chiplet = b.let("chiplet", place % chiplets);
  const Value before =
      b.let("before", chiplet * (count / chiplets) + smaller(chiplet, count % chiplets));
  b.give(select(cta < tiles, first + before + place / chiplets, cta));
  return b.finish();
}

void take_group_of_k(Scope& b, Work& work) {
  const Value& group = work.tile.batch;
  const auto end_of = [&](std::string name, const Value& index) {
    return clamped(b.let(std::move(name), b.args.groups.sizes[index]), b.args.k);
  };
  const Value begin =
      b.let("group_begin", select(group == 0, 0, end_of("previous_end", larger(group - 1, 0))));
  const Value end = b.let("group_end", end_of("given_end", group));
  b.note("An empty group reads nothing, and its sums are zeros.");
  work.k_begin = b.let("k_begin", select(begin < end, begin, 0));
  work.k_end = b.let("k_end", select(begin < end, end, 0));
}

}  // namespace

TileScheduler::TileScheduler(KernelContext& context, const SchedulePlan& its_plan)
    : plan(its_plan),
      tiling(context, plan),
      order(context, tiling),
      split{split_argument("whole_tiles"), split_argument("splits")},
      args_(context.args) {
  if (!args_.groups.are_of_rows()) return;
  groups_.emplace(
      context,
      args_.groups.lie_along_n ? tiling.cluster_cols * tiling.n : tiling.cluster_rows * tiling.m,
      plan.group_table_offset);
}

void TileScheduler::prepare(Scope& b) const {
  if (!groups_) return;
  // The first warp is busy with the barriers.
  b.when(ops::thread_index(b.vendor) / warp_threads == 1, [&] {
    b.run(ops::pdl_wait());
    groups_->build(b);
  });
}

Value TileScheduler::tiles_across() const {
  return args_.groups.lie_along_n ? ceil_div(args_.m(), tiling.cluster_rows * tiling.m)
                                  : ceil_div(args_.n(), tiling.cluster_cols * tiling.n);
}

Value TileScheduler::count_tiles() const {
  return groups_ ? cast(u32, groups_->slabs() * tiles_across()) : order.count();
}

Value TileScheduler::most_tiles() const {
  return groups_ ? groups_->most_slabs() * tiles_across() : order.count_in_launcher();
}

Work TileScheduler::tile_in_group(Scope& b, const Value& tile) const {
  const bool along_n = args_.groups.lie_along_n;
  const Value across = b.let("tiles_across", cast(u32, tiles_across()));
  const FoundGroup group = present(groups_).find(b, cast(i32, tile / across));
  const auto with_tokens = [&](const Value& tokens) {
    return along_n ? Bounds{args_.m(), tokens} : Bounds{tokens, args_.n()};
  };
  const Value rows = b.let("rows_in_group", group.end - group.begin);
  TilePlace place =
      order.locate_in(b, tile - cast(u32, group.first_slab) * across, with_tokens(rows));
  const Value& first_token = along_n ? place.col : place.row;
  if (args_.groups.kind == Grouping::rows) b.assign(first_token, first_token + group.begin);
  place.batch = group.index;
  return {.tile = place,
          .bounds = with_tokens(group.end),
          .k_begin = 0,
          .k_end = args_.k,
          .group_rows = rows};
}

Work TileScheduler::whole_tile(Scope& b, const Value& tile) const {
  Work work = groups_ ? tile_in_group(b, tile)
                      : Work{.tile = order.locate(b, tile),
                             .bounds = {b.args.m(), b.args.n()},
                             .k_begin = 0,
                             .k_end = b.args.k};
  if (args_.groups.kind == Grouping::k) take_group_of_k(b, work);
  if (plan.shift_rows == 0) return work;
  work.first_own_row = work.tile.row;
  work.discarded_row =
      b.let("padded_m", ceil_div(work.bounds.rows, plan.shift_rows) * plan.shift_rows);
  work.tile.row =
      b.let("top", call(shift_up(b.context, tiling), {work.first_own_row, work.discarded_row}));
  return work;
}

Work TileScheduler::split_work(Scope& b, const Value& item, const Value& split_tiles,
                               const Value& k_blocks) const {
  const Value split_item = b.let("split_item", cast(i32, item - split.whole_tiles));
  const Value tile = b.declare({"tile", u32, Storage::variable});
  const Value k_begin = b.declare({"k_begin", i32, Storage::variable});
  const Value k_end = b.declare({"k_end", i32, Storage::variable});
  b.run_closure(locate_item(b.context, tiling, split),
                {item, split_tiles, k_blocks, tile, k_begin, k_end});
  Work work = whole_tile(b, tile);
  work.k_begin = k_begin;
  work.k_end = k_end;
  work.split_tiles = split_tiles;
  work.split_item = split_item;
  return work;
}

Work TileScheduler::first_work(Scope& b) const {
  Value item = ops::block_index(b.vendor) / tiling.cluster_size;
  if (groups_) groups_->build(b);
  if (plan.chiplets > 1) {
    item = b.let("item", call(item_for_chiplet(b.context, plan.chiplets),
                              {item, plan.split.splits() ? split.whole_tiles : count_tiles()}));
  }
  if (groups_) b.when(item >= count_tiles(), [&] { b.give(); });
  if (!plan.split.splits()) return whole_tile(b, item);
  const Value split_tiles = b.let("split_tiles", order.count() - split.whole_tiles);
  Work work = split_work(b, item, split_tiles, ceil_div(cast(u32, b.args.k), tiling.k));
  work.k_end = b.let("k_limit", smaller(work.k_end, b.args.k));
  return work;
}

void TileScheduler::for_each_work(Scope& b, const std::function<void(const Work&)>& body,
                                  const std::function<Work(const Value&)>& locate) const {
  const Value tiles = b.let("tiles", count_tiles());
  const Value clusters = b.let("clusters", ops::grid_blocks(Vendor::nvidia) / tiling.cluster_size);
  if (plan.split.splits()) return for_each_split_work(b, tiles, clusters, body);
  b.loop("tile", {ops::block_index(Vendor::nvidia) / tiling.cluster_size, tiles, clusters},
         [&](const Value& tile) {
           Work work = locate ? locate(tile) : whole_tile(b, tile);
           work.is_last = tile + clusters >= tiles;
           body(work);
         });
}

void TileScheduler::for_each_split_work(Scope& b, const Value& tiles, const Value& clusters,
                                        const std::function<void(const Work&)>& body) const {
  const Value split_tiles = b.let("split_tiles", tiles - split.whole_tiles);
  const Value k_blocks = b.let("k_blocks", ceil_div(cast(u32, b.args.k), tiling.k));
  const Value items = b.let("items", split.whole_tiles + split_tiles * split.count);
  b.loop("item", {ops::block_index(Vendor::nvidia) / tiling.cluster_size, items, clusters},
         [&](const Value& item) {
           Work work = split_work(b, item, split_tiles, k_blocks);
           work.is_last = item + clusters >= items;
           body(work);
         });
}

}  // namespace mmagen::kernels
