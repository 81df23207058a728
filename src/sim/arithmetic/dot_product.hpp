// The ways in which matrix units add up products.
#pragma once

#include <array>
#include <span>

#include "catalog/arithmetic.hpp"
#include "numeric/codec.hpp"

namespace mmagen::sim {

/// Stand-ins for the exponent of a zero, and of an infinity or NaN. They are so far apart that a
/// sum of four exponents still shows whether any is special.
constexpr int zero_exponent = -1000;
constexpr int special_exponent = 8000;  ///< Of an infinity or NaN.

/// The exponent as the type encodes it, so a subnormal has the smallest normal number's.
inline int stored_exponent(double value, const Codec& type) {
  const int exponent = exponent_of(value);
  if (exponent == exponent_of(0)) return zero_exponent;
  return exponent == exponent_of(HUGE_VAL) ? special_exponent
                                           : std::max(exponent, type.lowest_exponent());
}

/// A subnormal of `type` becomes a zero of its sign.
inline double flushed(double value, const Codec& type) {
  return exponent_of(value) < type.lowest_exponent() ? 0 * value : value;
}

/// An element of A, with its scale applied.
struct Factor {
  double value = 0;
  std::int16_t exponent = 0;
  std::uint16_t k = 0;  ///< The row of B that it meets.
};
using Factors = std::span<const Factor>;

/// A strip is this many adjacent columns of B and D, which are computed together in loops that the
/// compiler vectorises.
constexpr std::size_t strip_width = 8;
template <class T>
using PerColumn = std::array<T, strip_width>;

/// One k of a strip of B, with its scales applied.
struct StripRow {
  PerColumn<double> values{};
  PerColumn<std::int16_t> exponents{};
};
using Strip = std::span<const StripRow>;

/// The dot products of one instruction.
class DotProducts {
 public:
  DotProducts(const Form& form, const Arithmetic& arithmetic);

  /// `row` is in the order of the steps, with any step's even products before its odd ones if it
  /// splits them. `codes` are C's before and D's after, one for each of the strip's columns that is
  /// in use.
  void accumulate(Factors row, Strip strip, std::span<std::uint64_t> codes) const;

 private:
  using Sums = PerColumn<double>;

  void step(Factors row, Strip strip, Sums& sums) const;
  void integer_step(Factors row, Strip strip, Sums& sums) const;
  void chain_step(Factors row, Strip strip, Sums& sums) const;
  void aligned_step(Factors row, Strip strip, Sums& sums) const;
  void pairwise_step(Factors row, Strip strip, Sums& sums) const;
  void two_stage_step(Factors row, Strip strip, Sums& sums) const;
  void wide_step(Factors row, Strip strip, Sums& sums) const;

  [[nodiscard]] int exponent_of_sum(double sum) const;
  [[nodiscard]] std::uint64_t result_code(double sum) const;

  const Form& form_;
  Arithmetic arithmetic_;
  const Codec& c_;
  const Codec& sum_;
  const Codec& d_;
};

}  // namespace mmagen::sim
