#include "kernels/gemm/tile_order.hpp"

#include "ir/ops/thread.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

TileOrder::TileOrder(const KernelParts& parts, Shape shape)
    : parts_(parts), shape_(std::move(shape)), count_(make_count()), locate_(make_locate()) {}

FunctionRef TileOrder::make_count() const {
  Scope b(parts_, {.name = "count_tiles", .side = Side::both, .result = u32});
  const Value m = b.parameter("m", u32);
  const Value n = b.parameter("n", u32);
  b.give(ceil_div(m, shape_.cluster_size * shape_.tile_m) * ceil_div(n, shape_.tile_n));
  return b.finish();
}

FunctionRef TileOrder::make_locate() const {
  Scope b(parts_,
          {.name = "locate_tile",
           .summary = "Tiles are numbered down each column of a band of rows, so that those in "
                      "progress share their parts of A and B in L2."});
  const auto& [tile_m, tile_n, band_rows, cluster_size] = shape_;
  const Value tile = b.parameter("tile", u32);
  const Value m = b.parameter("m", u32);
  const Value n = b.parameter("n", u32);
  const Value row = b.parameter({"row", i32, Storage::output});
  const Value col = b.parameter({"col", i32, Storage::output});
  const Value band_tiles = b.let("band_tiles", band_rows * ceil_div(n, tile_n));
  const Value top = b.let("top", tile / band_tiles * band_rows);
  const Value rows_left = b.let("rows_left", ceil_div(m, cluster_size * tile_m) - top);
  const Value height = b.let("height", smaller(rows_left, band_rows));
  const Value place = b.let("place", tile % band_tiles);
  const Value rank = evaluate(cluster_size) == 1 ? 0 : ops::rank_in_cluster();
  b.assign(row, ((top + place % height) * cluster_size + rank) * tile_m);
  b.assign(col, place / height * tile_n);
  return b.finish();
}

Value TileOrder::count_on_host() const {
  const Arguments& host = parts_.arguments;
  return cast(i64, call(count_, {host.at("m"), host.at("n")})) *
         (is_batched() ? host.at("batches") : 1);
}

TilePlace TileOrder::locate(Scope& b, const Value& tile) const {
  const Value per_batch = is_batched() ? b.let("per_batch", call(count_, {b["m"], b["n"]})) : 0;
  TilePlace place{b.declare({"row", i32, Storage::variable}),
                  b.declare({"col", i32, Storage::variable}),
                  is_batched() ? b.let("batch", cast(i32, tile / per_batch)) : 0};
  b.run(locate_, {is_batched() ? tile % per_batch : tile, b["m"], b["n"], place.row, place.col});
  return place;
}

void TileOrder::for_each_tile(Scope& b, const std::function<void(const TilePlace&)>& body) const {
  const Value tiles =
      b.let("tiles", call(count_, {b["m"], b["n"]}) * (is_batched() ? b["batches"] : 1));
  const Value clusters = b.let("clusters", ops::grid_blocks() / shape_.cluster_size);
  b.loop("tile", {ops::block_index() / shape_.cluster_size, tiles, clusters},
         [&](const Value& tile) { body(locate(b, tile)); });
}

}  // namespace mmagen::kernels
