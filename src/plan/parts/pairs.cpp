#include "plan/parts/pairs.hpp"

#include "support/error.hpp"

namespace mmagen {
namespace {

/// What is left of a digit above its lowest bit.
Digit without_lowest_bit(const Digit& digit) {
  ensure(digit.radix % 2 == 0, "a pair straddles two digits");
  return {digit.radix / 2, {2 * digit.step.row, 2 * digit.step.col}};
}

}  // namespace

PairsPlan plan_pairs(Layout accumulator, int Position::* along) {
  PairsPlan plan{std::move(accumulator)};
  auto& [lane, slot] = plan.layout;
  if (slot.front().step.*along != 1) {
    plan.partner_bit = 1;
    auto digit = lane.begin();
    for (; digit != lane.end() && digit->step.*along != 1; ++digit)
      plan.partner_bit *= digit->radix;
    ensure(digit != lane.end(), "a gate and its up are in neither adjacent slots nor two lanes");
    *digit = without_lowest_bit(*digit);
    lane.insert(digit, {2, slot.front().step});
  }
  slot.front() = without_lowest_bit(slot.front());
  for (std::vector<Digit>* digits : {&lane, &slot}) {
    for (Digit& digit : *digits) digit.step.*along /= 2;
  }
  plan.layout = plan.layout.simplified();
  return plan;
}

}  // namespace mmagen
