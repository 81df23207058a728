#include "kernels/epilogue/epilogue.hpp"

#include "kernels/epilogue/direct_store.hpp"
#include "kernels/epilogue/finish_atom.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

/// Two columns of two rows, as expressions.
class SubtileResults : public Results {
 public:
  SubtileResults(Scope& scope, Element type, const Layout& atom, const Bounds& its_bounds,
                 const Value& results, const Value& its_group, TilePlace lane)
      : Results(scope, type, {atom.lane, {{2, cols(1)}, {2, rows(8)}}}, its_bounds),
        numbers(elements_of(results, its_group * 4, 4)),
        lane_(std::move(lane)) {
    group = its_group;
  }

  void update(const Change& change) override {
    for (int slot = 0; Value& number : numbers) number = change(number, slot++);
  }

  TilePlace first() override { return {lane_.row, lane_.col + group * 8, lane_.batch}; }

  std::vector<Value> numbers;

 private:
  TilePlace lane_;
};

TermCodes codes_for(const std::vector<Term>& terms, const TermContext& context) {
  TermCodes codes;
  for (const Term& term : terms)
    codes.push_back(std::visit([&](const auto& each) { return code_for(each, context); }, term));
  return codes;
}

}  // namespace

GemmEpilogue::GemmEpilogue(Scope& b, KernelContext& context, const EpiloguePlan& plan,
                           const AccumulatorPlan& accumulator, const Value& warp)
    : b_(b), plan_(plan), accumulator_(accumulator) {
  TermContext of_terms{.tile_n = accumulator.layout.extent().col};
  per_atom_ = codes_for(plan.per_atom, of_terms);
  of_terms.is_per_subtile = true;
  per_subtile_ = codes_for(plan.per_subtile, of_terms);
  if (plan.tma) tma_.emplace(b, context, *plan.tma, accumulator, warp);
}

void GemmEpilogue::begin(const Work& work) {
  for (const TermCodes* terms : {&per_atom_, &per_subtile_}) {
    for (const auto& term : *terms) term->prefetch(b_, work);
  }
}

void GemmEpilogue::overlap() const {
  if (tma_) tma_->send_one_held();
}

void GemmEpilogue::end_overlap() const {
  if (tma_) tma_->send_all_held();
}

void GemmEpilogue::drain() const {
  if (tma_) tma_->drain();
}

void GemmEpilogue::store(int atom, const Value& accumulator, const TilePlace& warp,
                         const TilePlace& lane, const Bounds& bounds) const {
  const Layout& layout = accumulator_.layout;
  const Value results =
      reads_in_place() ? accumulator
                       : finish_atom(b_, atom == 0 ? "results" : "lower_results", per_atom_,
                                     plan_.arithmetic, accumulator_, accumulator, lane, bounds);
  if (!tma_) return store_directly(b_, plan_.type, plan_.order, layout, bounds, results, lane);
  tma_->store(atom, warp, [&](const Value& group) {
    SubtileResults four(b_, plan_.arithmetic, layout, bounds, results, group, lane);
    for (const auto& term : per_subtile_) term->apply(four);
    return four.numbers;
  });
}

}  // namespace mmagen::kernels
