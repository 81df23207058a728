// A step's block scales from global to shared memory. They are few, so each goes as a byte.
#include "ir/ops/memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/scales.hpp"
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
  const int bytes = parts.plane.tile.bytes();
  b.unrolled("i", parts.held().count, [&](const Value& i) {
    const Value place = b.let("place", cast(i32, ops::thread_index(b.vendor)) + i * threads);
    b.when(bytes < threads ? place < bytes : literal(boolean, 1), [&] { body(i, place); });
  });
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
  const int count = tile.line_bytes / parts.extent();
  const Value blocks = b.let("blocks", ceil_div(b["k"], present(parts.input().scaling).k));
  const Value scales = b.let("scales", b[parts.name] + batch * b["stride_" + parts.name]);
  for_each_scale(b, parts, [&](const Value& i, const Value& place) {
    const Value row = b.let("row", first + place / count % parts.extent());
    const Value block =
        b.let("block", (step * tile.lines + place / tile.line_bytes) * count + place % count);
    const Value index = present(parts.input().scaling).layout == ScaleLayout::linear
                            ? row * b["ld_" + parts.name] + block
                            : call(swizzled_scale_index(), {row, block, blocks});
    b.assign(held[i], 0);
    b.when(row < b[parts.size_name()] && block < blocks, [&] { b.assign(held[i], scales[index]); });
  });
  return b.finish();
}

FunctionRef deliver_scales(const PlaneParts& parts) {
  Scope b(parts.kernel, {.name = "deliver_" + parts.name});
  const Value held = read_only(b, parts.held());
  const Value stage = b.let("stage", call(parts.stage, {b.parameter("step", i32)}));
  for_each_scale(b, parts, [&](const Value& i, const Value& place) {
    b.run(ops::store_shared(u8, 1, b.vendor), {stage + place, cast(u8, held[i])});
  });
  return b.finish();
}

}  // namespace mmagen::kernels
