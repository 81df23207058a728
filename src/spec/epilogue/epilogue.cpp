#include "spec/epilogue/epilogue.hpp"

#include <map>

#include "spec/epilogue/formula.hpp"
#include "support/text.hpp"

namespace mmagen {

bool is_gated(Activation activation) {
  return is_one_of(activation, {Activation::swiglu, Activation::geglu, Activation::geglu_tanh});
}

FormulaRef Epilogue::formula_of_d() const {
  if (activation == Activation::none) return formula;
  const auto parsed = [](std::string_view text) {
    return parse_formula(text, {"acc", "gate", "up"}, "epilogue.activation");
  };
  static const std::map<Activation, FormulaRef> formulas{
      {Activation::relu, parsed("relu(acc)")},
      {Activation::silu, parsed("silu(acc)")},
      {Activation::gelu, parsed("gelu(acc)")},
      {Activation::gelu_tanh, parsed("gelu_tanh(acc)")},
      {Activation::swiglu, parsed("silu(gate) * up")},
      {Activation::geglu, parsed("gelu(gate) * up")},
      {Activation::geglu_tanh, parsed("gelu_tanh(gate) * up")}};
  return formulas.at(activation);
}

}  // namespace mmagen
