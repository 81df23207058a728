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
  b.give(ceil_div(m, shape_.cluster_rows * shape_.tile_m) *
         ceil_div(n, shape_.cluster_cols * shape_.tile_n));
  return b.finish();
}

FunctionRef TileOrder::make_locate() const {
  Scope b(parts_,
          {.name = "locate_tile",
           .summary = "Tiles are numbered down each column of a band of rows, so that those in "
                      "progress share their parts of A and B in L2."});
  const auto& [tile_m, tile_n, band_rows, cluster_rows, cluster_cols] = shape_;
  const Value tile = b.parameter("tile", u32);
  const Value m = b.parameter("m", u32);
  const Value n = b.parameter("n", u32);
  const Value row = b.parameter({"row", i32, Storage::output});
  const Value col = b.parameter({"col", i32, Storage::output});
  const Value band_tiles = b.let("band_tiles", band_rows * ceil_div(n, cluster_cols * tile_n));
  const Value top = b.let("top", tile / band_tiles * band_rows);
  const Value rows_left = b.let("rows_left", ceil_div(m, cluster_rows * tile_m) - top);
  const Value place = b.let("place", tile % band_tiles);
  const auto of_block = [](const Value& of_cluster, const Value& blocks) {
    return evaluate(blocks) == 1 ? of_cluster : of_cluster * blocks + ops::rank_in_cluster();
  };
  const auto place_in = [&](const Value& height) {
    b.assign(row, of_block(top + place % height, cluster_rows) * tile_m);
    b.assign(col, of_block(place / height, cluster_cols) * tile_n);
  };
  b.note("Only the last band needs a division by a variable, which is slow.");
  b.when(rows_left < band_rows, [&] { place_in(rows_left); }, [&] { place_in(band_rows); });
  return b.finish();
}

Value TileOrder::count(Scope& b) const {
  return call(count_, {b["m"], b["n"]}) * (is_batched() ? b["batches"] : 1);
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

}  // namespace mmagen::kernels
