#include "harness/verify/formula_reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "support/error.hpp"

namespace mmagen {
namespace {

constexpr double f32_ulp = 0x1p-23;
constexpr Bounded unknown{0, std::numeric_limits<double>::infinity()};

/// After so many roundings in f32, which may also flush what is subnormal.
Bounded within_ulps(const Bounded& exact, double ulps) {
  const double size = std::abs(exact.value) + exact.bound;
  // Past this a reciprocal is flushed.
  if (!(size < 0x1p126)) return unknown;
  return {exact.value, exact.bound + ulps * f32_ulp * size + 0x1p-126};
}

/// `at(side)` is a function that only rises or only falls, at its operands plus `side` times their
/// bounds.
Bounded monotonic(const auto& at) {
  const double value = at(0);
  return {value, std::max(std::abs(at(-1) - value), std::abs(at(1) - value))};
}

Bounded product_of(const Bounded& x, const Bounded& y) {
  return {x.value * y.value,
          std::abs(x.value) * y.bound + std::abs(y.value) * x.bound + x.bound * y.bound};
}

Bounded of_function(FormulaFunction function, const std::vector<Bounded>& operands) {
  const auto at = [&](std::size_t i, int side) {
    return operands[i].value + side * operands[i].bound;
  };
  const auto of_first = [&](double (*f)(double)) {
    return monotonic([&](int side) { return f(at(0, side)); });
  };
  const Bounded& first = operands.front();
  const double x = first.value;
  // No activation is steeper than 1.2.
  const auto activation = [&](double value) {
    return Bounded{value, 1.2 * first.bound + 1e-6 * std::abs(x)};
  };
  // An exponential magnifies the rounding of its argument.
  const double exponential_ulps = 4 + 2 * std::min(std::abs(x) + first.bound, 128.0);
  switch (function) {
    case FormulaFunction::min:
      return monotonic([&](int side) { return std::min(at(0, side), at(1, side)); });
    case FormulaFunction::max:
      return monotonic([&](int side) { return std::max(at(0, side), at(1, side)); });
    case FormulaFunction::clamp:
      return monotonic(
          [&](int side) { return std::min(std::max(at(0, side), at(1, side)), at(2, side)); });
    case FormulaFunction::abs: return {std::abs(x), first.bound};
    case FormulaFunction::exp:
      return within_ulps(of_first([](double y) { return std::exp(y); }), exponential_ulps);
    case FormulaFunction::tanh:
      return within_ulps(of_first([](double y) { return std::tanh(y); }), 24);
    case FormulaFunction::sigmoid:
      return within_ulps(of_first([](double y) { return 1 / (1 + std::exp(-y)); }),
                         x > first.bound ? 4 : exponential_ulps);
    case FormulaFunction::rsqrt:
      if (at(0, -1) < 0x1p-126) return unknown;
      return within_ulps(of_first([](double y) { return 1 / std::sqrt(y); }), 2);
    case FormulaFunction::relu: return of_first([](double y) { return std::max(y, 0.0); });
    case FormulaFunction::silu: return activation(x / (1 + std::exp(-x)));
    case FormulaFunction::gelu: return activation(x * std::erfc(-x / std::numbers::sqrt2) / 2);
    case FormulaFunction::gelu_tanh:
      return activation(
          x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2);
  }
  fail(Exit::bug, "no such function");
}

}  // namespace

bool Bounded::is_known() const { return !std::isinf(bound); }

bool Bounded::admits(Element type, double found) const {
  return !is_known() ||
         (found >= stored_as(type, value - bound) && found <= stored_as(type, value + bound));
}

Bounded evaluated(const Formula& formula,
                  const std::function<Bounded(const std::string& name)>& value_of) {
  std::vector<Bounded> operands;
  for (const FormulaRef& each : formula.operands) {
    if (!operands.emplace_back(evaluated(*each, value_of)).is_known()) return unknown;
  }
  const auto sum = [&](double sign) {
    return within_ulps(
        {operands[0].value + sign * operands[1].value, operands[0].bound + operands[1].bound}, 0.5);
  };
  switch (formula.kind) {
    case Formula::Kind::number: return {formula.number};
    case Formula::Kind::name: return value_of(formula.word);
    case Formula::Kind::negate: return {-operands[0].value, operands[0].bound};
    case Formula::Kind::add: return sum(1);
    case Formula::Kind::subtract: return sum(-1);
    case Formula::Kind::multiply: return within_ulps(product_of(operands[0], operands[1]), 0.5);
    case Formula::Kind::divide: {
      const Bounded& divisor = operands[1];
      if (std::abs(divisor.value) < divisor.bound + 0x1p-126) return unknown;
      const Bounded inverse = within_ulps(
          monotonic([&](int side) { return 1 / (divisor.value + side * divisor.bound); }), 1);
      return inverse.is_known() ? within_ulps(product_of(operands[0], inverse), 0.5) : unknown;
    }
    case Formula::Kind::call: return of_function(formula.function, operands);
  }
  fail(Exit::bug, "no such formula");
}

double stored_as(Element type, double value) {
  const bool saturates = bits_of(type) == 8 && !is_integer(type);
  return decode(type,
                encode(type, saturates ? std::clamp(value, -largest(type), largest(type)) : value));
}

}  // namespace mmagen
