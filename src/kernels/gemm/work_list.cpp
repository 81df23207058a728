#include "kernels/gemm/work_list.hpp"

#include "ir/ops/thread.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

void for_each_work(Scope& b, const HopperConstants& c,
                   const std::function<void(const Work&)>& body) {
  const Value tiles = b.let("tiles", c.order.count(b));
  const Value clusters = b.let("clusters", ops::grid_blocks() / c.cluster_size);
  const Value first = ops::block_index() / c.cluster_size;
  if (c.plan.split_k == 1) {
    b.loop("tile", {first, tiles, clusters},
           [&](const Value& tile) { body({c.order.locate(b, tile), 0, b["k"]}); });
    return;
  }
  const Value whole = b["whole_tiles"];
  const Value split_tiles = b.let("split_tiles", tiles - whole);
  const Value steps = b.let("steps", ceil_div(cast(u32, b["k"]), c.tile_k));
  b.loop("item", {first, whole + split_tiles * b["parts"], clusters}, [&](const Value& item) {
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
    body({c.order.locate(b, tile), k_begin, k_end, share, split_tiles});
  });
}

}  // namespace mmagen::kernels
