// A formula in f64, with a bound on how far a kernel's f32 may lie from that. It shares nothing
// with the kernels but the tree.
#pragma once

#include <functional>
#include <string>

#include "spec/epilogue/formula.hpp"

namespace mmagen {

/// A number that is known within `bound`.
struct Bounded {
  double value = 0;
  double bound = 0;

  /// False where a kernel may give anything: near a pole, outside a function's domain, or past the
  /// range of f32.
  [[nodiscard]] bool is_known() const;
  /// Whether rounding some such number to `type` gives `found`.
  [[nodiscard]] bool admits(Element type, double found) const;
};

Bounded evaluated(const Formula& formula,
                  const std::function<Bounded(const std::string& name)>& value_of);

/// What a D of this type holds for the value.
double stored_as(Element type, double value);

}  // namespace mmagen
