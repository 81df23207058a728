#include "kernels/epilogue/finish_atom.hpp"

#include <numeric>
#include <span>

#include "ir/ops/numbers.hpp"
#include "kernels/numbers.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// Inside the function. It gains parameters for its place in D only if a term asks for that.
class AtomResults : public Results {
 public:
  AtomResults(Scope& scope, Element type, const Layout& its_layout, const Bounds& its_bounds,
              Value results, TilePlace lane)
      : Results(scope, type, its_layout, its_bounds),
        numbers_(
            b.parameter(array_of("results", storage_for(type), layout.slots(), Storage::output))),
        lane_(std::move(lane)),
        arguments_{std::move(results)} {}

  void fill_from(const Value& accumulator, Element type) {
    const Value own =
        array_parameter(b, *arguments_.emplace_back(accumulator).variable(), "accumulator");
    const bool is_paired = own.variable()->count < layout.slots();
    update([&](const Value& /*number*/, const Value& slot) {
      return number_from(b.target, type, is_paired ? own[slot / 2] >> (slot % 2 * 16) : own[slot],
                         arithmetic);
    });
  }

  void update(const Change& change) override {
    if (first_slot_) {
      b.unrolled("j", group_slots_,
                 [&](const Value& j) { change_slot(change, b.let("i", first_slot_ + j)); });
    } else {
      b.unrolled("i", layout.slots(), [&](const Value& i) { change_slot(change, i); });
    }
  }

  TilePlace first() override {
    if (!static_cast<bool>(first_.row)) {
      first_ = place_parameters(b);
      arguments_.insert(arguments_.end(), {lane_.row, lane_.col});
      arguments_ = b.with_batch(arguments_, lane_.batch);
    }
    return first_;
  }

  void apply_in_groups(std::span<const std::unique_ptr<TermCode>> terms) {
    const TilePlace place = first();
    b.note(
        "In groups, so that the loads in flight take few registers. Past an edge of D they read "
        "the last row or column.");
    b.unrolled("group", layout.slots() / group_slots_, [&](const Value& index) {
      first_slot_ = index * group_slots_;
      first_.row = b.let("own_row", ops::pinned(b.vendor, place.row));
      first_.col = b.let("own_col", ops::pinned(b.vendor, place.col));
      b.when(first_.row < bounds.rows, [&] {
        for (const auto& term : terms) term->apply(*this);
      });
    });
  }

  [[nodiscard]] const std::vector<Value>& arguments() const { return arguments_; }

 private:
  void change_slot(const Change& change, const Value& slot) {
    b.assign(numbers_[slot], change(numbers_[slot], slot));
  }

  Value numbers_;
  TilePlace lane_;  ///< In the caller.
  std::vector<Value> arguments_;
  TilePlace first_;
  int group_slots_ = std::gcd(layout.slots(), 16);
  Value first_slot_;  ///< Of the group in hand, if they are taken in groups.
};

}  // namespace

Value finish_atom(Scope& b, std::string name, const TermCodes& terms, Element arithmetic,
                  const AccumulatorPlan& plan, const Value& accumulator, const TilePlace& lane,
                  const Bounds& bounds) {
  Value numbers = b.declare(
      array_of(std::move(name), storage_for(arithmetic), plan.layout.slots(), Storage::variable));
  Scope own(b.context, {.name = "finish", .summary = "The epilogue's arithmetic."});
  AtomResults results(own, arithmetic, plan.layout, bounds, numbers, lane);
  results.fill_from(accumulator, plan.type);
  auto term = terms.begin();
  for (; term != terms.end() && !(*term)->loads_for_each_result(); ++term) (*term)->apply(results);
  if (term != terms.end()) results.apply_in_groups({term, terms.end()});
  b.run_closure(own.finish(), results.arguments());
  return numbers;
}

}  // namespace mmagen::kernels
