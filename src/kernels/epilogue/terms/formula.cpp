// A formula's tree becomes a function of one result, which loads the inputs that it reads. The
// user's names get a prefix, so none can meet a name of the kernel's.
#include <cmath>
#include <map>

#include "ir/ops/numbers.hpp"
#include "kernels/epilogue/functions.hpp"
#include "kernels/epilogue/term.hpp"
#include "kernels/numbers.hpp"
#include "spec/epilogue/formula.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

using NamedValues = std::map<std::string, Value>;

/// A true division is a long routine with a slow path.
Value quotient(Vendor vendor, const Value& dividend, const Value& divisor) {
  if (const auto* known = divisor.as<Literal>()) {
    const float inverse = 1 / static_cast<float>(real_of_bits(f32, known->value));
    if (std::isnormal(inverse)) return dividend * real(f32, inverse);
  }
  return dividend * ops::reciprocal(vendor, divisor);
}

Value lowered(Vendor vendor, const Formula& formula, const NamedValues& named) {
  std::vector<Value> operands;
  operands.reserve(formula.operands.size());
  for (const FormulaRef& each : formula.operands) operands.push_back(lowered(vendor, *each, named));
  switch (formula.kind) {
    case Formula::Kind::number: return real(f32, formula.number);
    case Formula::Kind::name: return named.at(formula.word);
    case Formula::Kind::negate: return operands[0] * real(f32, -1);
    case Formula::Kind::add: return operands[0] + operands[1];
    case Formula::Kind::subtract: return operands[0] - operands[1];
    case Formula::Kind::multiply: return operands[0] * operands[1];
    case Formula::Kind::divide: return quotient(vendor, operands[0], operands[1]);
    case Formula::Kind::call: return call_function(vendor, formula.function, operands);
  }
  fail(Exit::bug, "no such formula");
}

class ApplyFormula : public TermCode {
 public:
  explicit ApplyFormula(const FormulaTerm& term) : term_(term) {}

  void apply(Results& results) const override {
    const Formula& formula = *term_.formula;
    const FunctionRef function = is_activation() ? nullptr : make_function(results);
    results.update([&](const Value& number, const Value& slot) {
      if (!function) return call_function(results.b.vendor, formula.function, {number});
      std::vector arguments{number};
      if (!results.ups.empty())
        arguments.push_back(results.ups.at(static_cast<std::size_t>(evaluate(slot))));
      if (loads_for_each_result()) {
        const TilePlace place = results.position_of(slot);
        if (reads_along(/*columns=*/false)) arguments.push_back(place.row);
        if (reads_along(/*columns=*/true)) arguments.push_back(place.col);
        arguments = results.b.with_batch(arguments, place.batch);
      }
      return call_closure(function, arguments);
    });
  }

  [[nodiscard]] bool loads_for_each_result() const override {
    return reads_along(/*columns=*/false) || reads_along(/*columns=*/true);
  }

 private:
  /// One function of acc needs no other around it.
  [[nodiscard]] bool is_activation() const {
    const Formula& formula = *term_.formula;
    return formula.kind == Formula::Kind::call && formula.operands.size() == 1 &&
           formula.operands.front()->word == "acc";
  }

  /// Whether an input changes from one of the kernel's columns, or rows, to the next.
  [[nodiscard]] bool reads_along(bool columns) const {
    return term_.reads(Per::element) ||
           term_.reads(columns == term_.is_transposed ? Per::row : Per::column);
  }

  [[nodiscard]] Value index_of(const EpilogueInput& input, const MatrixArguments& array,
                               const TilePlace& place) const {
    if (input.per == Per::launch) return 0;
    if (input.per == Per::element) return index_in(array, term_.order, place);
    return place.batch * array.stride +
           ((input.per == Per::row) == term_.is_transposed ? place.col : place.row);
  }

  /// `formula(acc | gate, up[, row][, col][, batch], ...)`
  [[nodiscard]] FunctionRef make_function(const Results& results) const {
    Scope b(results.b.context,
            {.name = term_.output.empty() ? "formula" : "formula_of_" + term_.output,
             .summary = to_text(*term_.formula),
             .result = f32});
    NamedValues named;
    for (const char* name : results.ups.empty() ? std::vector{"acc"} : std::vector{"gate", "up"})
      named[name] = b.parameter(name, f32);
    TilePlace place;
    if (loads_for_each_result()) {
      b.note("Past an edge of D it reads the last row or column.");
      if (reads_along(/*columns=*/false))
        place.row = b.let("its_row", smaller(b.parameter("row", i32), results.bounds.rows - 1));
      if (reads_along(/*columns=*/true))
        place.col = b.let("its_col", smaller(b.parameter("col", i32), results.bounds.cols - 1));
      place.batch = b.batch_parameter();
    }
    for (const EpilogueInput& input : term_.inputs) {
      const MatrixArguments& array = b.args.named(input.name);
      const Value stored = array.data[index_of(input, array, place)];
      named[input.name] =
          b.let("the_" + input.name, number_from(b.target, input.type, stored, Element::f32));
    }
    b.give(lowered(b.vendor, *term_.formula, named));
    return b.finish();
  }

  const FormulaTerm& term_;
};

}  // namespace

std::unique_ptr<TermCode> code_for(const FormulaTerm& term, const TermContext& /*context*/) {
  return std::make_unique<ApplyFormula>(term);
}

}  // namespace mmagen::kernels
