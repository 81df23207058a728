#include "kernels/headers/tile/reduce.hpp"

#include <cmath>

#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/digits.hpp"
#include "kernels/fragment_types.hpp"
#include "kernels/headers/tile/values.hpp"
#include "layout/relation.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

Value is(const Value& asked, Reduction reduction) { return asked == reduction_constant(reduction); }

FunctionRef combine_function(Vendor vendor, Scalar type) {
  Builder b({.name = "combine", .result = type});
  const Value x = b.parameter("x", type);
  const Value y = b.parameter("y", type);
  const Value reduction = b.parameter("reduction", Scalar::i32);
  const bool real = is_real(type);
  b.when(is(reduction, Reduction::maximum),
         [&] { b.give(real ? ops::maximum(vendor, x, y) : select(x > y, x, y)); });
  b.when(is(reduction, Reduction::minimum),
         [&] { b.give(real ? ops::minimum(vendor, x, y) : select(x < y, x, y)); });
  b.give(x + y);
  return b.finish();
}

/// What changes nothing that it is combined with.
FunctionRef neutral_function(Scalar type) {
  Builder b({.name = "neutral", .result = type});
  const Value reduction = b.parameter("reduction", Scalar::i32);
  const Value highest = is_real(type) ? real(type, HUGE_VAL) : Value(INT32_MAX);
  const Value lowest = is_real(type) ? real(type, -HUGE_VAL) : cast(type, Value(INT32_MIN));
  b.when(is(reduction, Reduction::sum),
         [&] { b.give(is_real(type) ? real(type, -0.0) : Value(0)); });
  b.give(select(is(reduction, Reduction::maximum), lowest, highest));
  return b.finish();
}

class VectorBuilder {
 public:
  VectorBuilder(const TilePlan& plan, const FragmentRef& accumulator, Order kept)
      : plan_(plan),
        accumulator_(accumulator),
        scalar_(value_scalar(accumulator->operand)),
        combine_(combine_function(plan.target().vendor(), scalar_)) {
    const auto axis = kept == Order::row ? &Position::row : &Position::col;
    const Layout& whole = accumulator->operand.layout;
    Layout layout;
    for (const Digit& digit : factored(whole.lane)) {
      if (digit.step.*axis == 0 && digit.step != Position{}) partners_.push_back(layout.lanes());
      layout.lane.push_back(digit.step.*axis == 0 ? copies(2) : digit);
    }
    int slot = 1;
    for (const Digit& digit : factored(whole.slot)) {
      const Digit link{digit.radix, {digit.step.*axis == 0 ? 0 : layout.slots(), slot}};
      every_slot_.push_back(link);
      if (!digit.only) used_slots_.push_back(link);
      if (digit.step.*axis != 0) layout.slot.push_back(digit);
      slot *= digit.radix;
    }
    const Element type = value_type(accumulator->operand.type);
    api_.type = fragment_type(formatted("{}_frag", kept), formatted("{}s_{}", kept, type),
                              in_registers(type, layout));
  }

  VectorApi build() {
    api_.reduce_in_lane = in_lane();
    api_.reduce_across_lanes = across_lanes();
    api_.reduce = both();
    api_.broadcast = broadcast();
    return api_;
  }

 private:
  [[nodiscard]] int size() const { return api_.type->operand.layout.slots(); }

  [[nodiscard]] FunctionRef in_lane() const {
    Builder b({.name = "reduce_in_lane",
               .summary = "Combines this lane's elements into its own partial results."});
    const Value vector = b.parameter(fragment_of("vector", api_.type, Storage::variable));
    const Value fragment = b.parameter(fragment_of("fragment", accumulator_));
    const Value reduction = b.parameter("reduction", Scalar::i32);
    const Value values = unpacked(b, plan_.target(), fragment);
    b.unrolled("i", Layout{.slot = used_slots_}.slots(), [&](const Value& i) {
      const Value partial = vector[b.let("place", walk(used_slots_, i, &Position::row))];
      b.assign(partial,
               call(combine_, {partial, values[walk(used_slots_, i, &Position::col)], reduction}));
    });
    return b.finish();
  }

  [[nodiscard]] FunctionRef across_lanes() const {
    Builder b({.name = "reduce_across_lanes",
               .summary = "Turns the lanes' partial results into whole ones."});
    const Value vector = b.parameter(fragment_of("vector", api_.type, Storage::variable));
    const Value reduction = b.parameter("reduction", Scalar::i32);
    if (partners_.empty()) return b.finish();
    b.unrolled("i", size(), [&](const Value& i) {
      for (const int mask : partners_) {
        const Value other = in_words(vector[i], [&](const Value& word) {
          return ops::shuffle_xor(plan_.target(), plan_.wave(), word, mask);
        });
        b.assign(vector[i], call(combine_, {vector[i], other, reduction}));
      }
    });
    return b.finish();
  }

  [[nodiscard]] FunctionRef both() const {
    Builder b({.name = "reduce"});
    const Value vector = b.parameter(fragment_of("vector", api_.type, Storage::output));
    const Value fragment = b.parameter(fragment_of("fragment", accumulator_));
    const Value reduction = b.parameter("reduction", Scalar::i32);
    b.run(fill_function(plan_.target(), api_.type),
          {vector, call(neutral_function(scalar_), {reduction})});
    b.run(api_.reduce_in_lane, {vector, fragment, reduction});
    b.run(api_.reduce_across_lanes, {vector, reduction});
    return b.finish();
  }

  [[nodiscard]] FunctionRef broadcast() const {
    const int slots = accumulator_->operand.layout.slots();
    Builder b({.name = "broadcast"});
    const Value fragment = b.parameter(fragment_of("fragment", accumulator_, Storage::output));
    const Value vector = b.parameter(fragment_of("vector", api_.type));
    const Value values = b.declare(array_of("values", scalar_, slots, Storage::variable));
    b.unrolled("slot", slots, [&](const Value& slot) {
      b.assign(values[slot], vector[walk(every_slot_, slot, &Position::row)]);
    });
    b.run(pack_function(plan_.target(), accumulator_), {fragment, values});
    return b.finish();
  }

  const TilePlan& plan_;
  FragmentRef accumulator_;
  Scalar scalar_;
  FunctionRef combine_;
  std::vector<int> partners_;  ///< The lane bits along which one value's elements are spread.
  // A step's row is a slot of the vector, and its column one of the accumulator.
  std::vector<Digit> every_slot_;
  std::vector<Digit> used_slots_;
  VectorApi api_;
};

}  // namespace

Value reduction_constant(Reduction reduction) {
  return constant(std::string(name_of(reduction)), static_cast<int>(reduction));
}

VectorApi vector_api(const TilePlan& plan, const FragmentRef& accumulator, Order kept) {
  return VectorBuilder(plan, accumulator, kept).build();
}

}  // namespace mmagen::kernels
