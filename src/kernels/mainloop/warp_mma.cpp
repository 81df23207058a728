#include "kernels/mainloop/warp_mma.hpp"

#include "ir/ops/thread.hpp"
#include "kernels/mainloop/warp_product.hpp"
#include "kernels/mainloop/weight_expander.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

void copy_array(Builder& b, const Value& to, const Value& from) {
  b.unrolled("r", to.variable()->count, [&](const Value& r) { b.assign(to[r], from[r]); });
}

}  // namespace

WarpMma::WarpMma(Scope& b, const MainloopPlan& plan) : b_(b), plan_(plan) {
  const Value warp = b.let("warp", ops::thread_index(b.vendor) / plan.mma.form.wave);
  b.note("This warp's first instruction, down and across the tile.");
  down_ = b.let("down", warp % warp_.warps_down * warp_.down);
  across_ = b.let("across", warp / warp_.warps_down * warp_.across);
}

void WarpMma::add_operand(const OperandRing& ring, const FragmentPlan& fragments) {
  const bool is_packed = ring.operand.content != Content::operand;
  const FragmentSource source{
      ring, fragments, is_packed ? u32 : register_for(plan_.mma.operand(ring.operand.role)->type)};
  inputs_.push_back(
      {source, is_packed ? load_packed_weights(source, *plan_.weights()) : load_fragments(source)});
}

Value WarpMma::load(const Input& input, const char* suffix, const Value& k_block,
                    const Value& k_step) {
  const OperandRing& ring = input.source.ring;
  Value fragments = b_.declare(input.source.fragments(ring.name + suffix));
  b_.when(
      k_step % input.source.plan.steps_per_load == 0,
      [&] {
        b_.run(input.load, {fragments, k_block, k_step, ring.operand.is_of_b() ? across_ : down_});
      },
      [&] { copy_array(b_, fragments, input.now); });
  return fragments;
}

void WarpMma::load_first() {
  for (Input& input : inputs_) input.now = load(input, "_now", 0, 0);
}

Value WarpMma::declare_accumulator() {
  const int count = plan_.accumulator.registers;
  mma_acc_ = b_.declare(array_of(warp_.scales_partial_sums ? "partial" : "acc",
                                 register_for(plan_.mma.form.d), count, Storage::variable),
                        0);
  if (!warp_.scales_partial_sums) return mma_acc_;
  return promoted_ = b_.declare(array_of("acc", f32, count, Storage::variable), 0);
}

void WarpMma::load_next(const Value& k_block, const Value& k_step, const Value& k_steps) {
  for (Input& input : inputs_)
    input.next = load(input, "_next", k_block + (k_step + 1) / k_steps, (k_step + 1) % k_steps);
}

Value WarpMma::expand_weights(const WeightFormat& format, const Value& k_step) {
  Value expanded =
      b_.declare(array_of("weights", u32, warp_.down * format.registers(), Storage::variable));
  b_.unrolled("i", warp_.down, [&](const Value& i) {
    WeightExpander(format).expand(b_, {expanded, i * format.registers()},
                                  {inputs_.front().now, i * WeightFormat::chunk_words},
                                  k_step % format.chunk_steps(),
                                  {inputs_.back().now, i * format.factor_registers()});
  });
  return expanded;
}

void WarpMma::multiply(const Value& k_block, const Value& k_step) {
  std::vector arguments{mma_acc_};
  std::map<Role, Variable> parameters;
  for (const Input& input : inputs_) {
    const StagedOperand& operand = input.source.ring.operand;
    if (operand.content == Content::factors) continue;
    arguments.push_back(operand.content == Content::codes ? expand_weights(*plan_.weights(), k_step)
                                                          : input.now);
    (parameters[operand.role] = *arguments.back().variable()).name = name_of(operand.role);
  }
  b_.run(multiply_fragments(b_.context, plan_, *mma_acc_.variable(), parameters), arguments);
  if (promoted_) {
    const int interval_steps = plan_.promotion_k / plan_.mma.form.k;
    b_.when((k_step + 1) % interval_steps == 0, [&] {
      b_.run(add_scaled_sums(plan_, scales_, *promoted_.variable(), *mma_acc_.variable()),
             {promoted_, mma_acc_, k_block, k_step / interval_steps, down_, across_});
    });
  }
  for (const Input& input : inputs_) copy_array(b_, input.now, input.next);
}

TilePlace WarpMma::place_in(const TilePlace& tile) const {
  const Position size = product_size(plan_.mma);
  return {tile.row + cast(i32, down_ * size.row), tile.col + cast(i32, across_ * size.col),
          tile.batch};
}

}  // namespace mmagen::kernels
