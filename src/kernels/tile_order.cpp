#include "kernels/tile_order.hpp"

#include "ir/ops/thread.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

TileOrder::TileOrder(const HopperConstants& constants)
    : c_(constants), count_(make_count()), locate_(make_locate()) {}

FunctionRef TileOrder::make_count() const {
  Builder b({.name = "count_cluster_tiles", .side = Side::both, .result = u32});
  const Value m = b.parameter("m", u32);
  const Value n = b.parameter("n", u32);
  b.give(ceil_div(m, c_.cluster_size * c_.tile_m) * ceil_div(n, c_.tile_n));
  return b.finish();
}

FunctionRef TileOrder::make_locate() const {
  Builder b({.name = "locate_tile",
             .summary = "Tiles are numbered down each column of a band of rows, so that the "
                        "clusters that run at "
                        "one time share their parts of A and B in L2."});
  const Value tile = b.parameter("tile", u32);
  const Value m = b.parameter("m", u32);
  const Value n = b.parameter("n", u32);
  const Value row = b.parameter({"row", i32, Storage::output});
  const Value col = b.parameter({"col", i32, Storage::output});
  const Value band_tiles = b.let("band_tiles", c_.band_rows * ceil_div(n, c_.tile_n));
  const Value top = b.let("top", tile / band_tiles * c_.band_rows);
  const Value rows_left = b.let("rows_left", ceil_div(m, c_.cluster_size * c_.tile_m) - top);
  const Value height = b.let("height", select(rows_left < c_.band_rows, rows_left, c_.band_rows));
  const Value place = b.let("place", tile % band_tiles);
  const Value rank = c_.plan.cluster == 1 ? 0 : ops::rank_in_cluster();
  b.assign(row, ((top + place % height) * c_.cluster_size + rank) * c_.tile_m);
  b.assign(col, place / height * c_.tile_n);
  return b.finish();
}

void TileOrder::for_each_tile(Builder& b, const Value& m, const Value& n,
                              const std::function<void(const Value&, const Value&)>& body) const {
  const Value tiles = b.let("tiles", count(m, n));
  const Value clusters = b.let("clusters", ops::grid_blocks() / c_.cluster_size);
  b.loop("tile", {ops::block_index() / c_.cluster_size, tiles, clusters}, [&](const Value& tile) {
    const Value row = b.declare({"row", i32, Storage::variable});
    const Value col = b.declare({"col", i32, Storage::variable});
    b.run(locate_, {tile, m, n, row, col});
    body(row, col);
  });
}

}  // namespace mmagen::kernels
