// What a spec asks of a gemm's epilogue.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "numeric/element.hpp"
#include "support/enum_names.hpp"

namespace mmagen {

struct Formula;
using FormulaRef = std::shared_ptr<const Formula>;

/// Each is short for a formula.
enum class Activation : std::uint8_t {
  none,
  relu,
  silu,
  gelu,
  gelu_tanh,
  swiglu,
  geglu,
  geglu_tanh
};
constexpr auto spellings(Activation /*tag*/) {
  return names("none", "relu", "silu", "gelu", "gelu_tanh", "swiglu", "geglu", "geglu_tanh");
}
bool is_gated(Activation activation);

/// Which two of B's columns are the gate and the up of one column of D.
enum class Pairs : std::uint8_t { none, halves, interleaved };
constexpr auto spellings(Pairs /*tag*/) { return names("none", "halves", "interleaved"); }

/// The part of D that one number of an input serves.
enum class Per : std::uint8_t { launch, row, column, element };
constexpr auto spellings(Per /*tag*/) { return names("launch", "row", "column", "element"); }

struct EpilogueInput {
  std::string name;
  Per per{};
  Element type = Element::f32;
};

/// A further matrix of D's shape and order.
struct EpilogueOutput {
  std::string name;
  FormulaRef formula;
  std::optional<Element> type;  ///< By default, D's.
};

/// D is a formula of acc = alpha A B + beta C + bias, with the terms that are switched on.
struct Epilogue {
  static constexpr int most_inputs = 8;
  static constexpr int most_outputs = 4;

  bool alpha = false;
  bool beta = false;
  bool bias = false;
  Activation activation = Activation::none;
  FormulaRef formula;  ///< In place of an activation.
  Pairs pairs = Pairs::none;
  std::vector<EpilogueInput> inputs;
  std::vector<EpilogueOutput> outputs;

  /// The spec's formula or its activation's. Null if D is acc.
  [[nodiscard]] FormulaRef formula_of_d() const;
  /// Whether it asks for more than an activation of acc.
  [[nodiscard]] bool goes_beyond_activation() const {
    return formula || pairs != Pairs::none || !outputs.empty();
  }
  /// For a B of `n` columns.
  [[nodiscard]] std::int64_t columns_of_d(std::int64_t n) const {
    return pairs == Pairs::none ? n : n / 2;
  }
};

}  // namespace mmagen
