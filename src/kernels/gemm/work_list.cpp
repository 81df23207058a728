#include "kernels/gemm/work_list.hpp"

#include "ir/ops/thread.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

namespace {

Work whole_tile(Scope& b, const HopperConstants& c, const Value& tile) {
  Work work{.tile = c.order.locate(b, tile), .k_begin = 0, .k_end = b["k"]};
  if (c.plan.gemm.m.value_or(1) % (c.plan.tile_m * c.plan.cluster_rows) == 0) return work;
  constexpr int rows = HopperPlan::warp_rows;
  b.note("TMA is slow to fill in missing rows, so the last tiles move up to lie inside A.");
  work.first_own_row = work.tile.row;
  const Value lowest = b.let("lowest", ceil_div(b["m"], rows) * rows - c.tile_m);
  work.tile.row = b.let("top", select(lowest < 0, 0, smaller(work.first_own_row, lowest)));
  return work;
}

}  // namespace

void for_each_work(Scope& b, const HopperConstants& c,
                   const std::function<void(const Work&)>& body) {
  const Value tiles = b.let("tiles", c.order.count(b));
  const Value clusters = b.let("clusters", ops::grid_blocks() / c.cluster_size);
  const Value first = ops::block_index() / c.cluster_size;
  if (c.plan.split_k == 1) {
    b.loop("tile", {first, tiles, clusters}, [&](const Value& tile) {
      Work work = whole_tile(b, c, tile);
      work.is_last = tile + clusters >= tiles;
      body(work);
    });
    return;
  }
  const Value whole = b["whole_tiles"];
  const Value split_tiles = b.let("split_tiles", tiles - whole);
  const Value steps = b.let("steps", ceil_div(cast(u32, b["k"]), c.tile_k));
  const Value items = b.let("items", whole + split_tiles * b["parts"]);
  b.loop("item", {first, items, clusters}, [&](const Value& item) {
    const Value share = b.let("share", cast(i32, item - whole));
    const Value tile = b.variable("tile", item);
    const Value k_begin = b.variable("k_begin", 0);
    const Value k_end = b.variable("k_end", b["k"]);
    b.when(share >= 0, [&] {
      const Value part = b.let("part", share / split_tiles);
      b.assign(tile, item - part * split_tiles);
      b.assign(k_begin, part * steps / b["parts"] * c.tile_k);
      b.assign(k_end, (part + 1) * steps / b["parts"] * c.tile_k);
    });
    const Work placed = whole_tile(b, c, tile);
    body({placed.tile, placed.first_own_row, k_begin, k_end, share, split_tiles,
          item + clusters >= items});
  });
}

}  // namespace mmagen::kernels
