#include "sim/arithmetic/tensor_core.hpp"

#include "sim/arithmetic/dot_product.hpp"
#include "support/arithmetic.hpp"

namespace mmagen::sim {
namespace {

using Codes = std::vector<std::uint64_t>;

/// A or B, as lines along K.
struct Input {
  const Codes& codes;
  Element type;
  std::size_t length;  ///< Of a line.
  const Codes& scales;
  Scale scale;
};

/// Calls `take(line, index, value, exponent)` for each element.
template <class Take>
void unpack(const Input& input, const Arithmetic& arithmetic, const Take& take) {
  const Codec& type = Codec::of(input.type);
  const Codec& multiplied_as = arithmetic.splits_into_f16 ? Codec::of(Element::f16) : type;
  const Codec* scale_type =
      input.scale == Scale::none ? nullptr : &Codec::of(element_of(input.scale));
  const std::size_t block = scale_type == nullptr ? 1 : input.codes.size() / input.scales.size();
  const bool flushes = arithmetic.flushes;
  const std::size_t length = input.length;
  for (std::size_t line = 0, lines = input.codes.size() / length; line < lines; ++line) {
    for (std::size_t i = 0; i < length; ++i) {
      double value = type.decode(input.codes[line * length + i]);
      if (flushes) value = flushed(value, type) + 0.0;
      int exponent = stored_exponent(value, multiplied_as);
      if (scale_type != nullptr) {
        const double scale = scale_type->decode(input.scales[(line * length + i) / block]);
        value *= scale;
        exponent =
            stored_exponent(scale, *scale_type) + (arithmetic.exact_terms == 0 ? exponent : 0);
      }
      take(line, i, value, static_cast<std::int16_t>(exponent));
    }
  }
}

/// Where the `i`th of a row's `length` elements comes in the order of the steps.
std::size_t turn_of(std::size_t i, std::size_t length, const Arithmetic& arithmetic) {
  if (arithmetic.splits_into_f16) return i / 2 % 2 * (length / 2) + i / 4 * 2 + i % 2;
  if (!arithmetic.splits_by_parity) return i;
  const auto terms = static_cast<std::size_t>(arithmetic.terms);
  return i - i % terms + i % 2 * (terms / 2) + i % terms / 2;
}

/// Row after row, each in the order of the steps.
std::vector<Factor> factors_of(const Form& form, const Arithmetic& arithmetic,
                               const ProductCodes& codes) {
  const auto length = static_cast<std::size_t>(stored_k(form));
  std::vector<Factor> factors(codes.a.size());
  unpack({codes.a, form.a, length, codes.scale_a, form.scale_a}, arithmetic,
         [&](std::size_t row, std::size_t i, double value, std::int16_t exponent) {
           const std::size_t k =
               is_sparse(form) ? static_cast<std::size_t>(codes.places[row * length + i]) : i;
           factors[row * length + turn_of(i, length, arithmetic)] = {value, exponent,
                                                                     static_cast<std::uint16_t>(k)};
         });
  return factors;
}

std::vector<StripRow> strips_of(const Form& form, const Arithmetic& arithmetic,
                                const ProductCodes& codes) {
  const auto depth = static_cast<std::size_t>(form.k);
  std::vector<StripRow> strips(ceil_div(static_cast<std::size_t>(codes.n), strip_width) * depth);
  unpack({codes.b, form.b, depth, codes.scale_b, form.scale_b}, arithmetic,
         [&](std::size_t col, std::size_t k, double value, std::int16_t exponent) {
           StripRow& row = strips[col / strip_width * depth + k];
           row.values[col % strip_width] = value;
           row.exponents[col % strip_width] = exponent;
         });
  return strips;
}

}  // namespace

void multiply(const Instruction& instruction, ProductCodes& codes) {
  const Form& form = instruction.form;
  const Arithmetic arithmetic = arithmetic_of(instruction);
  const std::vector<Factor> a = factors_of(form, arithmetic, codes);
  const std::vector<StripRow> b = strips_of(form, arithmetic, codes);
  if (!codes.accumulates) std::ranges::fill(codes.accumulator, 0);

  const DotProducts dots(form, arithmetic);
  const auto length = static_cast<std::size_t>(stored_k(form));
  const auto depth = static_cast<std::size_t>(form.k);
  const auto m = static_cast<std::size_t>(codes.m);
  const auto n = static_cast<std::size_t>(codes.n);
  for (std::size_t row = 0; row < m; ++row) {
    for (std::size_t col = 0; col < n; col += strip_width) {
      dots.accumulate(
          Factors(a).subspan(row * length, length),
          Strip(b).subspan(col / strip_width * depth, depth),
          std::span(codes.accumulator).subspan(row * n + col, std::min(strip_width, n - col)));
    }
  }
}

}  // namespace mmagen::sim
