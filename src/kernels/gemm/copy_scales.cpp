// A step's block scales from global to shared memory. They are few, so each goes by itself.
#include "ir/ops/memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/scale_reader.hpp"
#include "kernels/gemm/warp_parts.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// `body(number, place in the tile)`
void for_each_scale(Scope& b, const PlaneParts& parts,
                    const std::function<void(const Value&, const Value&)>& body) {
  const int threads = parts.plan.threads();
  const int count = parts.plane.tile.bytes() * 8 / parts.plane.bits;
  b.unrolled("i", parts.held().count, [&](const Value& i) {
    const Value place = b.let("place", cast(i32, ops::thread_index(b.vendor)) + i * threads);
    b.when(count < threads ? place < count : literal(boolean, 1), [&] { body(i, place); });
  });
}

ScaleReader reader_of(const PlaneParts& parts) {
  return {parts.kernel, parts.plan.gemm, parts.is_of_b() ? Role::b : Role::a};
}

}  // namespace

FunctionRef copy_scales(const PlaneParts& parts) {
  Scope b(parts.kernel,
          {.name = "copy_" + parts.name,
           .summary = "Loads a step's scales. Past an edge they are code 0, which is never NaN."});
  const Value held = b.parameter(parts.held());
  const Value step = b.parameter("step", i32);
  const Value first = b.parameter("first", i32);
  const Value batch = b.batch_parameter();
  const StagedTile& tile = parts.plane.tile;
  const int in_line = tile.line_bytes * 8 / parts.plane.bits;
  const int in_row = in_line / parts.extent();
  const int block_k = present(parts.input().scaling).k;
  const int repeats = block_k / (parts.plan.tile[2] / (tile.lines * in_row));
  const Value blocks = b.let("blocks", ceil_div(b["k"], block_k));
  for_each_scale(b, parts, [&](const Value& i, const Value& place) {
    const Value row = b.let("row", first + place / in_row % parts.extent());
    const Value block =
        b.let("block", ((step * tile.lines + place / in_line) * in_row + place % in_row) / repeats);
    b.assign(held[i], 0);
    b.when(row < b[parts.size_name()] && block < blocks,
           [&] { b.assign(held[i], reader_of(parts).load_code(b, {row, block, batch})); });
  });
  return b.finish();
}

FunctionRef deliver_scales(const PlaneParts& parts) {
  Scope b(parts.kernel, {.name = "deliver_" + parts.name});
  const Value held = read_only(b, parts.held());
  const Value stage = b.let("stage", call(parts.stage, {b.parameter("step", i32)}));
  for_each_scale(b, parts, [&](const Value& i, const Value& place) {
    if (parts.plane.content == Content::sum_scales) {
      b.run(ops::store_shared(f32, 1, b.vendor),
            {stage + place * 4, reader_of(parts).value_of(held[i])});
    } else {
      b.run(ops::store_shared(u8, 1, b.vendor), {stage + place, cast(u8, held[i])});
    }
  });
  return b.finish();
}

}  // namespace mmagen::kernels
