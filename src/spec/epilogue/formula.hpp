// An epilogue's formula, as a tree.
#pragma once

#include <string_view>

#include "spec/epilogue/epilogue.hpp"

namespace mmagen {

enum class FormulaFunction : std::uint8_t {
  min,
  max,
  clamp,
  abs,
  exp,
  tanh,
  sigmoid,
  rsqrt,
  relu,
  silu,
  gelu,
  gelu_tanh,
};
constexpr auto spellings(FormulaFunction /*tag*/) {
  return names("min", "max", "clamp", "abs", "exp", "tanh", "sigmoid", "rsqrt", "relu", "silu",
               "gelu", "gelu_tanh");
}
int operand_count(FormulaFunction function);

struct Formula {
  /// In characters other than spaces, so that a formula that mmagen writes is never longer.
  static constexpr int longest = 1000;
  /// In operations, each on the result of the one before, and in brackets.
  static constexpr int deepest = 64;

  enum class Kind : std::uint8_t { number, name, negate, add, subtract, multiply, divide, call };

  Kind kind{};
  std::string word;  ///< A name, or a number as it was written.
  float number = 0;
  FormulaFunction function{};
  std::vector<FormulaRef> operands;
  int depth = 0;

  [[nodiscard]] bool reads(std::string_view name) const;
  /// Whether it has exponentials or reciprocals, which are slow and exist only in f32.
  [[nodiscard]] bool needs_special_functions() const;
};

/// Throws Refused for the key `field`, with the column of the mistake. `known` are the names that
/// it may read.
FormulaRef parse_formula(std::string_view text, const std::vector<std::string>& known,
                         const std::string& field);
/// With the fewest brackets that give the same tree.
std::string to_text(const Formula& formula);

}  // namespace mmagen
