#include "plan/parts/terms.hpp"

#include "support/overloaded.hpp"
#include "support/text.hpp"

namespace mmagen {
namespace {

ScaleTerm::Side side_of(const GemmInput& input) {
  ScaleTerm::Side side;
  if (input.scaling && (!input.scaling->varies_along_k() || input.scaling->has_global))
    side.scaling = input.scaling;
  if (input.is_converted())
    side.conversion = decode(input.type, 1) / decode(input.multiplied_as, 1);
  return side;
}

}  // namespace

std::vector<Term> terms_of(const Gemm& gemm) {
  using enum TermInput::Per;
  const Epilogue& asked = gemm.options.epilogue;
  std::vector<Term> terms;
  ScaleTerm scale{side_of(gemm.a), side_of(gemm.b)};
  if (asked.alpha) scale.alpha = {"alpha", launch, gemm.arithmetic()};
  if (scale.alpha || scale.has_scales()) terms.emplace_back(scale);
  if (asked.beta) {
    terms.emplace_back(ResidualTerm{
        {"beta", launch, gemm.arithmetic()}, {"c", element, gemm.c, "beta"}, gemm.layout_d});
  }
  if (asked.bias) terms.emplace_back(BiasTerm{{"bias", column, gemm.c}, gemm.is_transposed()});
  if (asked.activation != Activation::none) terms.emplace_back(ActivationTerm{asked.activation});
  return terms;
}

std::vector<TermInput> inputs_of(const std::vector<Term>& terms) {
  std::vector<TermInput> inputs;
  for (const Term& each : terms) {
    match(
        each,
        [&](const ScaleTerm& term) {
          if (term.alpha) inputs.push_back(*term.alpha);
        },
        [](const ColumnScaleTerm&) {},
        [&](const ResidualTerm& term) { inputs.insert(inputs.end(), {term.beta, term.c}); },
        [&](const BiasTerm& term) { inputs.push_back(term.bias); }, [](const ActivationTerm&) {});
  }
  return inputs;
}

std::string formula_of(const std::vector<Term>& terms) {
  std::string text = "A B";
  for (const Term& each : terms) {
    match(
        each, [&](const ScaleTerm& term) { text.insert(0, term.alpha ? "alpha " : ""); },
        [](const ColumnScaleTerm&) {}, [&](const ResidualTerm&) { text += " + beta C"; },
        [&](const BiasTerm&) { text += " + bias"; },
        [&](const ActivationTerm& term) { text = formatted("{}({})", term.activation, text); });
  }
  return text;
}

bool needs_only_columns(const Term& term) {
  return match(
      term, [](const ScaleTerm&) { return false; }, [](const ColumnScaleTerm&) { return true; },
      [](const ResidualTerm&) { return false; },
      [](const BiasTerm& bias) { return !bias.is_transposed; },
      [](const ActivationTerm&) { return true; });
}

}  // namespace mmagen
