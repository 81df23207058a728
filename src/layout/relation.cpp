#include "layout/relation.hpp"

namespace mmagen {
namespace {

/// The lowest index whose digits walk their share of the way to `place`.
int index_of(const std::vector<Digit>& digits, Position place) {
  int index = 0;
  int weight = 1;
  for (const Digit& digit : digits) {
    if (digit.step.row != 0) index += place.row / digit.step.row % digit.radix * weight;
    if (digit.step.col != 0) index += place.col / digit.step.col % digit.radix * weight;
    weight *= digit.radix;
  }
  return index;
}

}  // namespace

std::vector<Digit> factored(const std::vector<Digit>& digits) {
  std::vector<Digit> factors;
  for (Digit rest : digits) {
    for (; rest.radix % 2 == 0; rest.radix /= 2) {
      factors.push_back({2, rest.step});
      rest.step = {2 * rest.step.row, 2 * rest.step.col, 2 * rest.step.block};
      if (!rest.only) continue;
      factors.back().only = *rest.only % 2;
      *rest.only /= 2;
    }
    if (rest.radix > 1) factors.push_back(rest);
  }
  return factors;
}

int redundant_lanes(const Layout& layout) {
  int mask = 0;
  int bit = 1;
  for (const Digit& digit : factored(layout.lane)) {
    if (digit.step == Position{}) mask |= bit;
    bit *= 2;
  }
  return mask;
}

Layout sources(const Layout& to, const Layout& from) {
  Layout result{factored(to.lane), factored(to.slot)};
  for (auto* digits : {&result.lane, &result.slot}) {
    for (Digit& digit : *digits)
      digit = {digit.radix, {index_of(from.lane, digit.step), index_of(from.slot, digit.step)}};
  }
  const std::vector<Digit> lane_bits = factored(from.lane);
  for (std::size_t bit = 0; bit < lane_bits.size(); ++bit) {
    if (lane_bits[bit] == copies(2)) result.lane[bit].step.row += 1 << bit;
  }
  return result;
}

}  // namespace mmagen
