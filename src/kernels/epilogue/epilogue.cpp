#include "kernels/epilogue/epilogue.hpp"

#include <utility>

#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/epilogue/finish_atom.hpp"
#include "kernels/epilogue/quantised_subtile.hpp"
#include "kernels/epilogue/wide_store.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

TermCodes codes_for(const std::vector<Term>& terms, const TermContext& context) {
  TermCodes codes;
  for (const Term& term : terms)
    codes.push_back(std::visit([&](const auto& each) { return code_for(each, context); }, term));
  return codes;
}

/// The most groups that divide those of an atom, up to the 32 slots that fill a sector of each row.
int groups_in_piece(const Layout& accumulator) {
  int count = 1;
  for (const Digit& digit : cut_slots(accumulator, ResultGroup::slots).pieces) {
    int part = std::min(digit.radix, 32 / ResultGroup::slots / count);
    while (digit.radix % part != 0) --part;
    count *= part;
    if (part != digit.radix) break;
  }
  return count;
}

}  // namespace

GemmEpilogue::GemmEpilogue(Scope& b, KernelContext& context, const EpiloguePlan& plan,
                           const AccumulatorPlan& accumulator, const WarpPlace& warp)
    : b_(b), plan_(plan), accumulator_(accumulator) {
  TermContext of_terms{.tile_n = accumulator.layout.extent().col};
  if (warp.row_group) {
    const Value first_row = cast(
        Scalar::i32, warp.row_group * accumulator.warp_rows + ops::thread_index(b.vendor) % 32 / 4);
    for (int i = 0; i < 2 * accumulator.atoms; ++i)
      of_terms.lane_rows.push_back(first_row + (i / 2 * accumulator.atom_rows + i % 2 * 8));
  }
  per_atom_ = codes_for(plan.per_atom, of_terms);
  if (!plan.buffered) return;
  of_terms.is_per_subtile = true;
  per_subtile_ = codes_for(plan.per_subtile, of_terms);
  buffered_.emplace(
      b, context, *plan.buffered, accumulator, warp.warp, [&](Scope& in, std::vector<Value> acc) {
        ResultGroup group(in, plan.arithmetic, accumulator.layout, {}, std::move(acc), 0, {});
        code_for(present(plan.formula), {})->apply(group);
        return group.numbers;
      });
}

void GemmEpilogue::begin(const Work& work) {
  for (const TermCodes* terms : {&per_atom_, &per_subtile_}) {
    for (const auto& term : *terms) term->prefetch(b_, work);
  }
}

void GemmEpilogue::overlap() const {
  if (buffered_) buffered_->send_one_held();
}

void GemmEpilogue::end_overlap() const {
  if (buffered_) buffered_->send_all_held();
}

void GemmEpilogue::drain() const {
  if (buffered_) buffered_->drain();
}

const Layout& GemmEpilogue::layout_in_d() const {
  return plan_.pairs ? plan_.pairs->layout : accumulator_.layout;
}

std::vector<Value> GemmEpilogue::acc_of(Scope& b, const Finishing& atom, const Value& group) const {
  // These terms never ask for their place, which with pairs would not be the one in D.
  ResultGroup sums(b, plan_.arithmetic, accumulator_.layout, atom.bounds,
                   elements_of(atom.results, group * ResultGroup::slots, ResultGroup::slots), group,
                   atom.lane);
  sums.atom = atom.atom;
  for (const auto& term : per_subtile_) term->apply(sums);
  return sums.numbers;
}

std::vector<Value> GemmEpilogue::finish(Scope& b, const Finishing& atom,
                                        const std::optional<FormulaTerm>& formula,
                                        const Value& group) const {
  const std::vector<Value> acc = acc_of(b, atom, group);
  const GatesAndUps pairs = plan_.pairs ? pair_up(b, *plan_.pairs, acc) : GatesAndUps{acc};
  ResultGroup results(b, plan_.arithmetic, layout_in_d(), atom.bounds, pairs.gates, group,
                      atom.lane);
  results.ups = pairs.ups;
  if (formula) code_for(*formula, {})->apply(results);
  return results.numbers;
}

FinishGroup GemmEpilogue::scaled_subtile(const Finishing& atom, std::string name,
                                         const Value& first_group) const {
  const BufferedStorePlan& store = present(plan_.buffered);
  const int count = numbers_in_group();
  const Value numbers =
      b_.declare(array_of(std::move(name), Scalar::f32, store.layout.slots(), Storage::variable));
  b_.unrolled("j", store.layout.slots() / count, [&](const Value& j) {
    const Value group = b_.let("group", first_group + j);
    for (int i = 0; const Value& number : finish(b_, atom, plan_.formula, group))
      b_.assign(numbers[j * count + i++], number);
  });
  const TilePlace first = moved(atom.lane, cut_slots(layout_in_d(), count).pieces, first_group);
  b_.run_closure(subtile_scaler(b_.context, store, atom.bounds),
                 b_.with_batch({numbers, first.row, first.col}, first.batch));
  return [=](const Value& group) {
    return elements_of(numbers, (group - first_group) * count, count);
  };
}

void GemmEpilogue::store_in_pieces(const Finishing& atom, const DirectStorePlan& destination,
                                   const std::optional<FormulaTerm>& formula) const {
  // Prefetched numbers differ from atom to atom.
  const bool is_lower = atom.atom != 0 && !per_subtile_.empty();
  Scope b(b_.context,
          {.name = formatted("finish_{}{}", is_lower ? "lower_" : "", destination.stem()),
           .summary = "A piece is stored before the next is finished, which takes few registers."});
  const Value sums = array_parameter(b, *atom.results.variable(), "sums");
  const TilePlace lane = place_parameters(b);
  const int groups = groups_in_piece(accumulator_.layout);
  const int in_group = numbers_in_group();
  const CutLayout cut = cut_slots(layout_in_d(), groups * in_group);
  b.unrolled("piece", layout_in_d().slots() / cut.piece.slots(), [&](const Value& piece) {
    // Else the compiler would keep each piece's addresses for the next matrix.
    const Finishing own{sums,
                        {b.let("own_row", ops::pinned(b.vendor, lane.row)),
                         b.let("own_col", ops::pinned(b.vendor, lane.col)), lane.batch},
                        atom.bounds,
                        atom.atom};
    const Value numbers =
        b.declare(array_of("numbers", Scalar::f32, cut.piece.slots(), Storage::variable));
    b.unrolled("j", groups, [&](const Value& j) {
      const Value group = b.let("group", piece * groups + j);
      for (int i = 0; const Value& number : finish(b, own, formula, group))
        b.assign(numbers[j * in_group + i++], number);
    });
    store_widely(b, destination, plan_.warp_buffer_bytes, cut.piece, own.bounds, numbers,
                 moved(own.lane, cut.pieces, piece));
  });
  b_.run_closure(b.finish(),
                 b_.with_batch({atom.results, atom.lane.row, atom.lane.col}, atom.lane.batch));
}

void GemmEpilogue::store(int atom, const Value& accumulator, const TilePlace& warp,
                         const TilePlace& lane, const Bounds& bounds) const {
  const Value results =
      reads_in_place() ? accumulator
                       : finish_atom(b_, atom == 0 ? "results" : "lower_results", per_atom_,
                                     plan_.arithmetic, accumulator_, accumulator, lane, bounds);
  const InputArguments& of_rows = b_.args.a;
  const InputArguments& of_cols = b_.args.b;
  const TilePlace warp_in_d{of_rows.in_d(warp.row), of_cols.in_d(warp.col), warp.batch};
  Finishing in_d{results, lane, {of_rows.in_d(bounds.rows), of_cols.in_d(bounds.cols)}, atom};
  if (plan_.pairs) {
    in_d.lane = place_of_lane(layout_in_d(), warp_in_d,
                              ops::thread_index(b_.vendor) % layout_in_d().lanes());
  }
  // D comes last, since an input may share its memory.
  for (const OutputPlan& output : plan_.outputs)
    store_in_pieces(in_d, {output.type, plan_.order, output.formula.output}, output.formula);
  const DirectStorePlan d{plan_.type, plan_.order};
  if (buffered_) {
    bool is_first = true;
    const FinishGroup acc = [&](const Value& group) { return acc_of(b_, in_d, group); };
    buffered_->store(
        atom, warp_in_d, in_d.bounds, acc, [&](const Value& first_group) -> FinishGroup {
          if (!present(plan_.buffered).scaling)
            return [&](const Value& group) { return finish(b_, in_d, plan_.formula, group); };
          const char* which = std::exchange(is_first, false) ? "scaled" : "last_scaled";
          return scaled_subtile(in_d, formatted("{}{}", which, atom == 0 ? "" : "_lower"),
                                first_group);
        });
  } else if (plan_.formula) {
    store_in_pieces(in_d, d, plan_.formula);
  } else {
    store_widely(b_, d, plan_.warp_buffer_bytes, accumulator_.layout, bounds, results, lane);
  }
}

}  // namespace mmagen::kernels
