#include "kernels/epilogue/result_group.hpp"

#include "ir/ops/thread.hpp"

namespace mmagen::kernels {

using namespace ir;

ResultGroup::ResultGroup(Scope& scope, Element type, const Layout& atom, const Bounds& its_bounds,
                         std::vector<Value> its_numbers, const Value& its_group, TilePlace lane)
    : Results(scope, type, cut_slots(atom, static_cast<int>(its_numbers.size())).piece, its_bounds),
      numbers(std::move(its_numbers)),
      groups_(cut_slots(atom, layout.slots()).pieces),
      lane_(std::move(lane)) {
  group = its_group;
}

void ResultGroup::update(const Change& change) {
  for (int slot = 0; Value& number : numbers) number = change(number, slot++);
}

TilePlace ResultGroup::first() { return moved(lane_, groups_, group); }

GatesAndUps pair_up(Scope& b, const PairsPlan& plan, const std::vector<Value>& numbers) {
  GatesAndUps pairs;
  Value has_ups;
  if (plan.partner_bit != 0) {
    b.note("One lane has the gates and its partner the ups, so they trade half of them.");
    has_ups = b.let("has_ups", (ops::thread_index(b.vendor) & plan.partner_bit) != 0);
  }
  for (std::size_t i = 0; i < numbers.size() / 2; ++i) {
    Value even = numbers[2 * i];
    Value odd = numbers[2 * i + 1];
    if (has_ups) {
      const Value own_even = b.let(formatted("even_{}", i), even);
      const Value own_odd = b.let(formatted("odd_{}", i), odd);
      const Value got =
          b.let(formatted("got_{}", i),
                ops::shuffle_xor(b.target, plan.layout.lanes(), select(has_ups, own_even, own_odd),
                                 plan.partner_bit));
      even = select(has_ups, got, own_even);
      odd = select(has_ups, own_odd, got);
    }
    pairs.gates.push_back(even);
    pairs.ups.push_back(odd);
  }
  return pairs;
}

}  // namespace mmagen::kernels
