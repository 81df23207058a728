// A double holds every product of two narrower floats exactly, and every aligned sum of them, so
// the only roundings here are those that the code spells out.
#include "sim/dot_product.hpp"

#include <cfenv>
#include <limits>

namespace mmagen::sim {
namespace {

bool is_special(int exponent) { return exponent > special_exponent / 2; }

std::int64_t towards_zero(double value) { return static_cast<std::int64_t>(value); }

/// Down to a multiple of 2^`place`.
double floor_at(double value, int place) {
  return std::floor(value * power_of_two(-place)) * power_of_two(place);
}

/// Products are not normalised: the exponent of one is the sum of its factors'.
PerColumn<std::int16_t> largest_exponents(Factors row, Strip strip) {
  PerColumn<std::int16_t> largest{};
  largest.fill(zero_exponent);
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

/// The same for groups of one, if no column is skipped. This is the simulator's hottest loop.
PerColumn<double> cut_products(Factors row, Strip strip, const PerColumn<double>& to_units) {
  return sums_of(row, strip, [&](double a, double b, std::size_t i) {
    return static_cast<std::int32_t>(a * b * to_units[i]);
  });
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

}  // namespace

/// One column of a strip.
struct DotProducts::Column {
  /// A sum, and the exponent to which its terms were aligned.
  struct Aligned {
    double value = 0;
    int exponent = 0;
  };

  Strip strip;
  std::size_t index = 0;

  [[nodiscard]] double partner(const Factor& a) const { return strip[a.k].values[index]; }
  [[nodiscard]] double product(const Factor& a) const { return a.value * partner(a); }

  /// These two take every `stride`th product.
  [[nodiscard]] int largest_exponent(Factors row, std::size_t stride) const {
    int top = -600;  // Below every product, and within a double's range.
    for (std::size_t i = 0; i < row.size(); i += stride)
      top = std::max(top, row[i].exponent + strip[row[i].k].exponents[index]);
    return top;
  }
  [[nodiscard]] Aligned aligned_sum(Factors row, std::size_t stride, int fraction_bits) const {
    const int top = largest_exponent(row, stride);
    std::int64_t units = 0;
    for (std::size_t i = 0; i < row.size(); i += stride)
      units += towards_zero(product(row[i]) * power_of_two(fraction_bits - top));
    return {static_cast<double>(units) * power_of_two(top - fraction_bits), top};
  }
};

DotProducts::DotProducts(const Form& form, const Arithmetic& arithmetic)
    : form_(form),
      arithmetic_(arithmetic),
      c_(Codec::of(form.c)),
      sum_(Codec::of(sum_type(form, arithmetic))),
      d_(Codec::of(form.d)) {}

inline int DotProducts::exponent_of_sum(double sum) const {
  return std::max(stored_exponent(sum, sum_), sum_.lowest_exponent() - arithmetic_.underflow_exponents);
}

inline double DotProducts::rounded(double value) const {
  return arithmetic_.flushes ? flushed(sum_.rounded(value), sum_) : sum_.rounded(value);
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
  bool any_special = false;
  for (std::size_t i = 0; i < strip_width; ++i) {
    const int top = std::max<int>(exponents[i], exponent_of_sum(sums[i]));
    any_special |= is_special(top);
    to_units[i] = is_special(top) ? 0 : power_of_two(arithmetic_.fraction_bits - top);
  }
  const auto group = static_cast<std::size_t>(std::max(arithmetic_.exact_terms, 1));
  const Sums units = any_special || group > 1 ? cut_groups(row, strip, group, to_units)
                                              : cut_products(row, strip, to_units);
  const bool truncates = arithmetic_.truncates && sum_.type() == Element::f32;
  for (std::size_t i = 0; i < strip_width; ++i) {
    if (to_units[i] == 0) {
      sums[i] += plain_sums(row, strip)[i];
      continue;
    }
    const double total =
        (units[i] + static_cast<double>(towards_zero(sums[i] * to_units[i]))) / to_units[i];
    // Adding 0 makes a zero positive.
    sums[i] =
        (truncates ? sum_.truncated(total, arithmetic_.result_bits) : sum_.rounded(total)) + 0.0;
  }
}

double DotProducts::chain_step(Factors row, const Column& column, double sum) const {
  if (form_.d == Element::f64) {
    const RoundingMode mode(form_.rounding);
    volatile double chain = sum;  // Or the compiler could move the arithmetic out of the mode.
    for (const Factor& a : row) chain = f64_fma(a.value, column.partner(a), chain);
    return chain;
  }
  auto chain = static_cast<float>(sum);
  for (const Factor& a : row)
    chain = std::fma(static_cast<float>(a.value), static_cast<float>(column.partner(a)), chain);
  return chain;
}

double DotProducts::pairwise_sum(Factors row, const Column& column) const {
  const auto product = [&](std::size_t i) { return rounded(column.product(row[i])); };
  const auto pair = [&](std::size_t i) { return rounded(product(i) + product(i + 1)); };
  return row.size() == 2 ? pair(0) : rounded(pair(0) + pair(2));
}

double DotProducts::two_stage_step(Factors row, const Column& column, double sum) const {
  const int bits = arithmetic_.fraction_bits;
  const int top = std::max(column.largest_exponent(row, 1), exponent_of_sum(sum));
  if (is_special(top)) return sum + plain_sums(row, column.strip)[column.index];
  if (top >= sum_.highest_exponent()) {  // A product can overflow on its own.
    double overflow = 0;
    for (const Factor& a : row) {
      if (exponent_of(column.product(a)) > sum_.highest_exponent())
        overflow += column.product(a) * HUGE_VAL;
    }
    if (overflow != 0) return overflow;
  }
  Column::Aligned dot = column.aligned_sum(row, arithmetic_.splits_by_parity ? 2 : 1, bits);
  if (arithmetic_.splits_by_parity) {
    const Column::Aligned odd = column.aligned_sum(row.subspan(1), 2, bits);
    const int place = std::max(dot.exponent, odd.exponent) - bits;
    dot.value = floor_at(dot.value, place) + floor_at(odd.value, place);
    if (exponent_of_sum(sum) < top - bits - 1) sum = 0;
  }
  return rounded(floor_at(dot.value, top - arithmetic_.total_bits) + floor_at(sum, top - bits) +
                 0.0);
}

double DotProducts::column_step(Factors row, const Column& column, double sum) const {
  if (arithmetic_.summation == Summation::chain) return chain_step(row, column, sum);
  if (arithmetic_.summation == Summation::pairwise) return rounded(sum + pairwise_sum(row, column));
  return two_stage_step(row, column, sum);
}

void DotProducts::step(Factors row, Strip strip, Sums& sums) const {
  switch (arithmetic_.summation) {
    case Summation::integer: integer_step(row, strip, sums); break;
    case Summation::aligned: aligned_step(row, strip, sums); break;
    case Summation::wide:
      std::ranges::transform(sums, plain_sums(row, strip), sums.begin(),
                             [&](double sum, double products) { return rounded(sum + products); });
      break;
    default:
      for (std::size_t i = 0; i < strip_width; ++i) sums[i] = column_step(row, {strip, i}, sums[i]);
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
    codes[i] = result_code(arithmetic_.adds_c_last ? rounded(sums[i] + c[i]) : sums[i]);
}

}  // namespace mmagen::sim
