// A double holds every product of two narrower floats exactly, and every aligned sum of them, so
// the only roundings here are those that the code spells out.
#include "sim/arithmetic/dot_product.hpp"

#include <cfenv>
#include <limits>

#include "support/text.hpp"

namespace mmagen::sim {
namespace {

bool is_special(int exponent) { return exponent > special_exponent / 2; }

std::int64_t towards_zero(double value) { return static_cast<std::int64_t>(value); }

/// Down to a multiple of 2^`place`.
double floor_at(double value, int place) {
  const double units = value * power_of_two(-place);
  const auto whole = static_cast<double>(towards_zero(units));
  return (whole - (whole > units ? 1 : 0)) * power_of_two(place);
}

/// Products are not normalised: the exponent of one is the sum of its factors'.
PerColumn<std::int16_t> largest_exponents(Factors row, Strip strip) {
  PerColumn<std::int16_t> largest{};
  largest.fill(-600);  // Below every product, and within a double's range.
  for (const Factor& a : row) {
    const StripRow& b = strip[a.k];
    for (std::size_t i = 0; i < strip_width; ++i)
      largest[i] = std::max(largest[i], static_cast<std::int16_t>(a.exponent + b.exponents[i]));
  }
  return largest;
}

/// Adds up `term(a, b, column)` over the products of each column.
template <class Term>
PerColumn<double> sums_of(Factors row, Strip strip, const Term& term) {
  PerColumn<double> sums{};
  for (const Factor& a : row) {
    const StripRow& b = strip[a.k];
    for (std::size_t i = 0; i < strip_width; ++i) sums[i] += term(a.value, b.values[i], i);
  }
  return sums;
}

PerColumn<double> plain_sums(Factors row, Strip strip) {
  return sums_of(row, strip, [](double a, double b, std::size_t) { return a * b; });
}

/// Cuts the sum of each `group` of products to whole units; a column whose `to_units` is 0 is
/// skipped.
PerColumn<double> cut_groups(Factors row, Strip strip, std::size_t group,
                             const PerColumn<double>& to_units) {
  PerColumn<double> units{};
  for (std::size_t first = 0; first < row.size(); first += group) {
    const PerColumn<double> exact = plain_sums(row.subspan(first, group), strip);
    for (std::size_t i = 0; i < strip_width; ++i) {
      if (to_units[i] != 0) units[i] += static_cast<double>(towards_zero(exact[i] * to_units[i]));
    }
  }
  return units;
}

/// The same for groups of one. This is the simulator's hottest loop.
PerColumn<double> cut_products(Factors row, Strip strip, const PerColumn<double>& to_units) {
  if (contains(to_units, 0.0)) return cut_groups(row, strip, 1, to_units);
  return sums_of(row, strip, [&](double a, double b, std::size_t i) {
    return static_cast<std::int32_t>(a * b * to_units[i]);
  });
}

/// The factor that turns a term into units of the last bit kept when aligning to `exponent`; 0 if
/// that exponent is special.
double to_units_at(int exponent, int fraction_bits) {
  return is_special(exponent) ? 0 : power_of_two(fraction_bits - exponent);
}

/// Sums of products, and the exponents to which their terms were aligned. A special one has no
/// value.
struct AlignedSums {
  PerColumn<std::int16_t> exponents;
  PerColumn<double> values{};

  AlignedSums(Factors row, Strip strip, int fraction_bits)
      : exponents(largest_exponents(row, strip)) {
    PerColumn<double> to_units{};
    for (std::size_t i = 0; i < strip_width; ++i)
      to_units[i] = to_units_at(exponents[i], fraction_bits);
    const PerColumn<double> units = cut_products(row, strip, to_units);
    for (std::size_t i = 0; i < strip_width; ++i) {
      if (to_units[i] != 0) values[i] = units[i] / to_units[i];
    }
  }

  /// Aligns the two to each other, rounding down.
  void add(const AlignedSums& other, int fraction_bits) {
    for (std::size_t i = 0; i < strip_width; ++i) {
      exponents[i] = std::max(exponents[i], other.exponents[i]);
      if (is_special(exponents[i])) continue;
      const int place = exponents[i] - fraction_bits;
      values[i] = floor_at(values[i], place) + floor_at(other.values[i], place);
    }
  }
};

/// Sums only the products that overflow f32, as infinities; 0 if there is none.
PerColumn<double> sums_of_overflows(Factors row, Strip strip) {
  return sums_of(row, strip, [](double a, double b, std::size_t) {
    return std::abs(a * b) >= 0x1p128 ? a * b * HUGE_VAL : 0;
  });
}

/// Adds a tree over the products to each sum, in f32, with `finish` applied to every result.
template <class Finish>
void add_pairwise(Factors row, Strip strip, PerColumn<double>& sums, const Finish& finish) {
  const auto pair = [&](const Factor& first, const Factor& second) {
    PerColumn<float> each{};
    for (std::size_t i = 0; i < strip_width; ++i) {
      each[i] = finish(finish(static_cast<float>(first.value * strip[first.k].values[i])) +
                       finish(static_cast<float>(second.value * strip[second.k].values[i])));
    }
    return each;
  };
  PerColumn<float> tree = pair(row[0], row[1]);
  if (row.size() == 4) {
    const PerColumn<float> rest = pair(row[2], row[3]);
    for (std::size_t i = 0; i < strip_width; ++i) tree[i] = finish(tree[i] + rest[i]);
  }
  for (std::size_t i = 0; i < strip_width; ++i)
    sums[i] = finish(static_cast<float>(sums[i]) + tree[i]);
}

/// Sets the processor's rounding while it lives.
class RoundingMode {
 public:
  explicit RoundingMode(Rounding rounding) {
    constexpr std::array modes{FE_TONEAREST, FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    std::fesetround(modes.at(static_cast<std::size_t>(rounding)));
  }
  ~RoundingMode() { std::fesetround(FE_TONEAREST); }
  RoundingMode(const RoundingMode&) = delete;
  RoundingMode& operator=(const RoundingMode&) = delete;
};

/// With the NaN that an H100 gives: B's, else the sum's, else A's, else a negative one.
double f64_fma(double a, double b, double sum) {
  const double result = std::fma(a, b, sum);
  if (!std::isnan(result)) return result;
  constexpr std::uint64_t quiet = std::uint64_t{1} << 51;
  for (const double operand : {b, sum, a}) {
    if (std::isnan(operand))
      return std::bit_cast<double>(std::bit_cast<std::uint64_t>(operand) | quiet);
  }
  return -std::numeric_limits<double>::quiet_NaN();
}

double f64_chain(Factors row, Strip strip, std::size_t column, double c, Rounding rounding) {
  const RoundingMode mode(rounding);
  volatile double sum = c;  // Or the compiler could move the arithmetic out of the mode.
  for (const Factor& a : row) sum = f64_fma(a.value, strip[a.k].values[column], sum);
  return sum;
}

double f32_chain(Factors row, Strip strip, std::size_t column, double c) {
  auto sum = static_cast<float>(c);
  for (const Factor& a : row)
    sum = std::fma(static_cast<float>(a.value), static_cast<float>(strip[a.k].values[column]), sum);
  return sum;
}

}  // namespace

DotProducts::DotProducts(const Form& form, const Arithmetic& arithmetic)
    : form_(form),
      arithmetic_(arithmetic),
      c_(Codec::of(form.c)),
      sum_(Codec::of(sum_type(form, arithmetic))),
      d_(Codec::of(form.d)) {}

inline int DotProducts::exponent_of_sum(double sum) const {
  return std::max(stored_exponent(sum, sum_),
                  sum_.lowest_exponent() - arithmetic_.underflow_exponents);
}

void DotProducts::integer_step(Factors row, Strip strip, Sums& sums) const {
  const Sums products =
      form_.bit_op == BitOp::bit_xor
          ? sums_of(row, strip, [](double a, double b, std::size_t) { return std::abs(a - b); })
          : plain_sums(row, strip);
  using Limits = std::numeric_limits<std::int32_t>;
  for (std::size_t i = 0; i < strip_width; ++i) {
    std::int64_t total = towards_zero(sums[i] + products[i]);
    if (form_.satfinite) total = std::clamp<std::int64_t>(total, Limits::min(), Limits::max());
    sums[i] = static_cast<std::int32_t>(total);
  }
}

void DotProducts::aligned_step(Factors row, Strip strip, Sums& sums) const {
  const PerColumn<std::int16_t> exponents = largest_exponents(row, strip);
  Sums to_units{};
  for (std::size_t i = 0; i < strip_width; ++i) {
    to_units[i] = to_units_at(std::max<int>(exponents[i], exponent_of_sum(sums[i])),
                              arithmetic_.fraction_bits);
  }
  const auto group = static_cast<std::size_t>(arithmetic_.exact_terms);
  const Sums units =
      group == 0 ? cut_products(row, strip, to_units) : cut_groups(row, strip, group, to_units);
  const bool truncates = arithmetic_.truncates && sum_.type() == Element::f32;
  for (std::size_t i = 0; i < strip_width; ++i) {
    if (to_units[i] == 0) {
      sums[i] += plain_sums(row, strip)[i];
      continue;
    }
    const double total =
        (units[i] + static_cast<double>(towards_zero(sums[i] * to_units[i]))) / to_units[i];
    // Adding 0 turns -0 into +0.
    sums[i] =
        (truncates ? sum_.truncated(total, arithmetic_.result_bits) : sum_.rounded(total)) + 0.0;
  }
}

void DotProducts::chain_step(Factors row, Strip strip, Sums& sums) const {
  for (std::size_t i = 0; i < strip_width; ++i) {
    sums[i] = form_.d == Element::f64 ? f64_chain(row, strip, i, sums[i], form_.rounding)
                                      : f32_chain(row, strip, i, sums[i]);
  }
}

void DotProducts::pairwise_step(Factors row, Strip strip, Sums& sums) const {
  const float smallest = arithmetic_.flushes ? std::numeric_limits<float>::min() : 0;
  add_pairwise(row, strip, sums, [smallest](float value) {
    return std::copysign(std::abs(value) < smallest ? 0.0F : value, value);
  });
}

void DotProducts::two_stage_step(Factors row, Strip strip, Sums& sums) const {
  const int bits = arithmetic_.fraction_bits;
  const bool splits = arithmetic_.splits_by_parity;
  AlignedSums dots(row.first(splits ? row.size() / 2 : row.size()), strip, bits);
  if (splits) dots.add({row.subspan(row.size() / 2), strip, bits}, bits);
  for (std::size_t i = 0; i < strip_width; ++i) {
    const int top = std::max<int>(dots.exponents[i], exponent_of_sum(sums[i]));
    if (is_special(top)) {
      sums[i] += plain_sums(row, strip)[i];
      continue;
    }
    const double overflow = top < sum_.highest_exponent() ? 0 : sums_of_overflows(row, strip)[i];
    const double sum = splits && exponent_of_sum(sums[i]) < top - bits - 1 ? 0 : sums[i];
    const double total =
        floor_at(dots.values[i], top - arithmetic_.total_bits) + floor_at(sum, top - bits);
    sums[i] = overflow != 0 ? overflow : sum_.rounded(total + 0.0);
  }
}

void DotProducts::wide_step(Factors row, Strip strip, Sums& sums) const {
  const Sums products = plain_sums(row, strip);
  for (std::size_t i = 0; i < strip_width; ++i) sums[i] = sum_.rounded(sums[i] + products[i]);
}

void DotProducts::step(Factors row, Strip strip, Sums& sums) const {
  switch (arithmetic_.summation) {
    case Summation::integer: integer_step(row, strip, sums); break;
    case Summation::chain: chain_step(row, strip, sums); break;
    case Summation::aligned: aligned_step(row, strip, sums); break;
    case Summation::pairwise: pairwise_step(row, strip, sums); break;
    case Summation::two_stage: two_stage_step(row, strip, sums); break;
    case Summation::wide: wide_step(row, strip, sums); break;
  }
}

inline std::uint64_t DotProducts::result_code(double sum) const {
  if (form_.d == Element::s32) return static_cast<std::uint32_t>(towards_zero(sum));
  if (form_.d == Element::f64) return std::bit_cast<std::uint64_t>(sum);
  return d_.code_of(&d_ == &sum_ ? sum : d_.rounded(sum));
}

void DotProducts::accumulate(Factors row, Strip strip, std::span<std::uint64_t> codes) const {
  Sums c{};
  for (std::size_t i = 0; i < codes.size(); ++i) {
    c[i] = c_.decode(codes[i]);
    if (arithmetic_.flushes) c[i] = flushed(c[i], c_) + 0.0;
  }
  Sums sums = arithmetic_.adds_c_last ? Sums{} : c;
  const auto terms = static_cast<std::size_t>(arithmetic_.terms);
  for (std::size_t first = 0; first < row.size(); first += terms)
    step(row.subspan(first, terms), strip, sums);
  for (std::size_t i = 0; i < codes.size(); ++i)
    codes[i] = result_code(arithmetic_.adds_c_last ? sum_.rounded(sums[i] + c[i]) : sums[i]);
}

}  // namespace mmagen::sim
