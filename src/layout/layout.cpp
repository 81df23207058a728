#include "layout/layout.hpp"

#include <algorithm>
#include <utility>

#include "support/error.hpp"

namespace mmagen {
namespace {

Position advanced(Position from, Position step, int times) {
  return {from.row + times * step.row, from.col + times * step.col,
          from.block + times * step.block};
}

int count_of(const std::vector<Digit>& digits) {
  int count = 1;
  for (const Digit& digit : digits) count *= digit.radix;
  return count;
}

std::optional<Position> walk(Position from, const std::vector<Digit>& digits, int index) {
  for (const Digit& digit : digits) {
    const int value = index % digit.radix;
    if (digit.only && value != *digit.only) return std::nullopt;
    from = advanced(from, digit.step, value);
    index /= digit.radix;
  }
  return from;
}

std::vector<Digit> merged(const std::vector<Digit>& digits) {
  std::vector<Digit> result;
  for (const Digit& digit : digits) {
    if (digit.radix == 1) continue;
    const bool continues = !result.empty() && !result.back().only && !digit.only &&
                           digit.step == advanced({}, result.back().step, result.back().radix);
    if (continues) {
      result.back().radix *= digit.radix;
    } else {
      result.push_back(digit);
    }
  }
  return result;
}

}  // namespace

int Layout::lanes() const { return count_of(lane); }
int Layout::slots() const { return count_of(slot); }

std::optional<Position> Layout::at(int lane_index, int slot_index) const {
  const std::optional<Position> first = walk({}, lane, lane_index);
  return first ? walk(*first, slot, slot_index) : std::nullopt;
}

Position Layout::extent() const {
  Position end{1, 1, 1};
  for (const auto* digits : {&lane, &slot}) {
    for (const Digit& digit : *digits) end = advanced(end, digit.step, digit.radix - 1);
  }
  return end;
}

Layout Layout::transposed() const {
  Layout result = *this;
  for (auto* digits : {&result.lane, &result.slot}) {
    for (Digit& digit : *digits) std::swap(digit.step.row, digit.step.col);
  }
  return result;
}

Layout Layout::simplified() const { return {merged(lane), merged(slot)}; }

CutLayout cut_slots(const Layout& layout, int slots) {
  CutLayout cut{{layout.lane}};
  for (const Digit& digit : layout.slot) {
    const int part = std::min(digit.radix, slots / cut.piece.slots());
    ensure(digit.radix % part == 0, "a digit of {} cannot be cut at {}", digit.radix, part);
    if (part > 1) cut.piece.slot.push_back({part, digit.step});
    if (part < digit.radix)
      cut.pieces.push_back({digit.radix / part, advanced({}, digit.step, part)});
  }
  ensure(cut.piece.slots() == slots, "the layout has no piece of {} slots", slots);
  return cut;
}

}  // namespace mmagen
