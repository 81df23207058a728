#include "kernels/pack/scale_layout.hpp"

#include "ir/ops/thread.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

constexpr int tile_rows = 128;
constexpr int tile_blocks = 4;

FunctionRef converter_kernel(const Module& module) {
  Builder b({.name = module.name + "_scales_kernel",
             .summary = "A thread moves one scale. Padding becomes zero.",
             .side = Side::kernel,
             .launch = {.threads = helper_threads},
             .owner = "swizzling"});
  const Value to = b.parameter("to", pointer_to(u8));
  const Value from = b.parameter("from", pointer_to_const(u8));
  const Value rows = b.parameter("rows", i32);
  const Value blocks = b.parameter("row_blocks", i32);
  const Value stride = b.parameter("stride", i64);
  const Value swizzles = b.parameter("swizzles", i32);
  const Value index = b.let("index", thread_in_grid(module.target->vendor()));
  const Value padded = b.let("padded_blocks", ceil_div(blocks, tile_blocks) * tile_blocks);
  const Value row = b.let("row", cast(i32, index / padded));
  const Value block = b.let("block", cast(i32, index % padded));
  const Value swizzled = b.let("swizzled", call(swizzled_scale_index(), {row, block, blocks}));
  const Value linear = b.let("linear", row * stride + block);
  const Value forward = b.let("forward", swizzles != 0);
  b.when(
      row < rows && block < blocks,
      [&] {
        b.assign(to[select(forward, swizzled, linear)], from[select(forward, linear, swizzled)]);
      },
      [&] { b.when(forward, [&] { b.assign(to[swizzled], 0); }); });
  return b.finish();
}

FunctionRef converter(Vendor vendor, const FunctionRef& kernel, bool swizzles) {
  Builder b(
      {.name = swizzles ? "swizzle_scales" : "unswizzle_scales",
       .summary = formatted(
           "Copies a rows x blocks matrix of scales {} swizzled_128x4, on the device. `stride` is "
           "the linear one's; 0 means packed.",
           swizzles ? "from linear to" : "to linear from"),
       .side = Side::host,
       .result = i32});
  const Value to = b.parameter(swizzles ? "swizzled" : "linear", pointer_to(none));
  const Value from = b.parameter(swizzles ? "linear" : "swizzled", pointer_to_const(none));
  const Value rows = b.parameter("rows", i64);
  const Value blocks = b.parameter("blocks", i64);
  const Value stride = b.parameter("stride", i64);
  const Value stream = b.parameter("stream", pointer_to(none));
  give_if(b, is_no_size(rows) || is_no_size(blocks), Status::wrong_size);
  give_if(b, rows == 0 || blocks == 0, Status::ok);
  give_if(b, to == 0 || from == 0, Status::null_argument);
  give_if(b, stride != 0 && is_no_stride(stride, blocks), Status::short_stride);
  launch_threads(b, vendor, kernel, cast(i64, call(swizzled_scale_bytes(), {rows, blocks})), stream,
                 {cast(pointer_to(u8), to), cast(pointer_to_const(u8), from), cast(i32, rows),
                  cast(i32, blocks), select(stride != 0, stride, blocks), swizzles ? 1 : 0});
  return b.finish();
}

}  // namespace

FunctionRef swizzled_scale_index() {
  Builder b({.name = "swizzled_index",
             .summary = "Tiles of 128 rows x 4 blocks follow each other along K.",
             .result = i64});
  const Value row = b.parameter("row", u32);
  const Value block = b.parameter("block", u32);
  const Value blocks = b.parameter("blocks", u32);
  const Value tile = b.let(
      "tile", cast(i64, row / tile_rows) * ceil_div(blocks, tile_blocks) + block / tile_blocks);
  b.give(tile * (tile_rows * tile_blocks) +
         (row % 32 * 16 + row / 32 % 4 * 4 + block % tile_blocks));
  return b.finish();
}

FunctionRef swizzled_scale_bytes() {
  Builder b({.name = "swizzled_bytes",
             .summary = "The size of a rows x blocks matrix of scales as swizzled_128x4.",
             .side = Side::host,
             .result = u64});
  const Value rows = b.parameter("rows", i64);
  const Value blocks = b.parameter("blocks", i64);
  b.when(is_no_size(rows) || is_no_size(blocks), [&] { b.give(0); });
  b.give(ceil_div(rows, tile_rows) * ceil_div(blocks, tile_blocks) * (tile_rows * tile_blocks));
  return b.finish();
}

void add_scale_converters(Module& module) {
  const FunctionRef kernel = converter_kernel(module);
  module.kernels.push_back(kernel);
  std::vector<FunctionRef>& others = launcher_of(module).others;
  others.insert(others.end(),
                {swizzled_scale_bytes(), converter(module.target->vendor(), kernel, true),
                 converter(module.target->vendor(), kernel, false)});
}

}  // namespace mmagen::kernels
