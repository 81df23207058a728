#include "kernels/mainloop/scaled_sums.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/digits.hpp"
#include "layout/distinct.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

FunctionRef add_scaled_sums(const MainloopPlan& plan, const std::vector<SumScales>& inputs,
                            const Variable& accumulator, const Variable& partial_sums) {
  const Layout& layout = plan.accumulator.layout;
  Scope b(inputs.front().ring.context,
          {.name = "promote",
           .summary = "Scales a promotion interval's partial sums, adds them to the accumulator, "
                      "and clears them."});
  const Value acc = b.parameter(accumulator);
  const Value partial = b.parameter(partial_sums);
  const Value k_block = b.parameter("k_block", i32);
  const Value interval = b.parameter("interval", i32);
  const Value down = b.parameter("down", u32);
  const Value across = b.parameter("across", u32);
  const Value lane = b.let("lane", ops::thread_index(b.vendor) % layout.lanes());
  std::vector<std::pair<Value, Distinct>> sides;
  for (const SumScales& each : inputs) {
    const bool of_b = each.ring.operand.is_of_b();
    const auto axis = of_b ? &Position::col : &Position::row;
    Position block;
    block.*axis = each.block_rows;
    const Distinct own(layout.slot, block);
    const Value first =
        (of_b ? across : down) * product_size(plan.mma).*axis + walk(layout.lane, lane, axis);
    const Value address =
        b.let(each.ring.name + "_address", each.ring.address(k_block, interval, first * 4));
    const Value scales =
        b.declare(array_of(each.ring.name + "_own", f32, own.count, Storage::variable));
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
    b.assign(acc[i], ops::fma(b.vendor, cast(f32, partial[i]), scale, acc[i]));
    b.assign(partial[i], 0);
  });
  return b.finish();
}

}  // namespace mmagen::kernels
