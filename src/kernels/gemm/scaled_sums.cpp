#include "kernels/gemm/scaled_sums.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/digits.hpp"
#include "layout/distinct.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

FunctionRef add_scaled_sums(const std::vector<PlaneParts>& planes, const Layout& layout,
                            const Variable& totals, const Variable& acc) {
  Scope b(
      planes.front().kernel,
      {.name = "add_scaled", .summary = "Scales the partial sums, adds them up, and clears them."});
  const Value sums = b.parameter(totals);
  const Value partial = b.parameter(acc);
  const Value step = b.parameter("step", i32);
  const Value part = b.parameter("part", i32);
  const Value down = b.parameter("down", u32);
  const Value across = b.parameter("across", u32);
  const Value lane = b.let("lane", ops::thread_index(b.vendor) % layout.lanes());
  std::vector<std::pair<Value, Distinct>> sides;
  for (const PlaneParts& each : planes) {
    if (each.plane.content != Content::sum_scales) continue;
    const auto axis = each.is_of_b() ? &Position::col : &Position::row;
    Position block;
    block.*axis = present(each.input().scaling).rows;
    const Distinct own(layout.slot, block);
    const Value first = (each.is_of_b() ? across : down) * product_size(each.plan.mma).*axis +
                        walk(layout.lane, lane, axis);
    const Value address = b.let(each.name + "_address", each.address(step, part, first * 4));
    const Value scales = b.declare(array_of(each.name + "_own", f32, own.count, Storage::variable));
    b.unrolled("i", own.count, [&](const Value& i) {
      b.assign(scales[i], ops::load_shared(f32, address + walk(own.places, i, axis) * 4, b.vendor));
    });
    sides.emplace_back(scales, own);
  }
  b.unrolled("i", layout.slots(), [&](const Value& i) {
    Value scale;
    for (const auto& [scales, own] : sides) {
      const Value one = scales[walk(own.numbers, i, &Position::col)];
      scale = scale ? scale * one : one;
    }
    b.assign(sums[i], ops::fma(b.vendor, cast(f32, partial[i]), scale, sums[i]));
    b.assign(partial[i], 0);
  });
  return b.finish();
}

}  // namespace mmagen::kernels
