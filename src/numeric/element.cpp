#include "numeric/element.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace mmagen {
namespace {

/// Which codes are not finite numbers.
enum class Specials : std::uint8_t {
  none,
  ieee,               ///< The top exponent holds infinities and NaNs.
  nan_all_ones,       ///< Only the largest magnitude is NaN.
  nan_negative_zero,  ///< The code of -0 is NaN.
};

struct Format {
  int bits = 0;
  bool sign = true;
  int exponent = 0;  ///< Its width; 0 for integers.
  int fraction = 0;
  int bias = 0;
  Specials specials = Specials::none;
  int ignored = 0;  ///< Low bits that carry no value.

  [[nodiscard]] std::uint64_t sign_bit() const { return std::uint64_t{1} << (exponent + fraction); }
  [[nodiscard]] std::uint64_t infinity() const {
    return sign_bit() - (std::uint64_t{1} << fraction);
  }
  [[nodiscard]] std::uint64_t largest_magnitude() const {
    if (specials == Specials::ieee) return infinity() - 1;
    return sign_bit() - (specials == Specials::nan_all_ones ? 2 : 1);
  }
  [[nodiscard]] std::uint64_t nan() const {
    return specials == Specials::nan_negative_zero ? sign_bit() : sign_bit() - 1;
  }
  /// ue8m0 has no fraction, so its lowest exponent is a power of two like the others.
  [[nodiscard]] bool has_subnormals() const { return fraction > 0; }
};

constexpr Format define_format(Element type) {
  using enum Specials;
  switch (type) {
    case Element::f64: return {64, true, 11, 52, 1023, ieee};
    case Element::f32: return {32, true, 8, 23, 127, ieee};
    case Element::tf32: return {32, true, 8, 10, 127, ieee, 13};
    case Element::f16: return {16, true, 5, 10, 15, ieee};
    case Element::bf16: return {16, true, 8, 7, 127, ieee};
    case Element::e4m3: return {8, true, 4, 3, 7, nan_all_ones};
    case Element::e5m2: return {8, true, 5, 2, 15, ieee};
    case Element::e4m3fnuz: return {8, true, 4, 3, 8, nan_negative_zero};
    case Element::e5m2fnuz: return {8, true, 5, 2, 16, nan_negative_zero};
    case Element::e3m2: return {6, true, 3, 2, 3};
    case Element::e2m3: return {6, true, 2, 3, 1};
    case Element::e2m1: return {4, true, 2, 1, 1};
    case Element::s32: return {32};
    case Element::s8: return {8};
    case Element::u8: return {8, false};
    case Element::s4: return {4};
    case Element::u4: return {4, false};
    case Element::b1: return {1, false};
    case Element::ue8m0: return {8, false, 8, 0, 127, nan_all_ones};
    case Element::ue4m3: return {8, false, 4, 3, 7, nan_all_ones};
  }
  return {};
}

const Format& format_of(Element type) {
  static constexpr auto formats = [] {
    std::array<Format, spellings(Element{}).size()> each;
    for (std::size_t i = 0; i < each.size(); ++i)
      each.at(i) = define_format(static_cast<Element>(i));
    return each;
  }();
  return formats.at(static_cast<std::size_t>(type));
}

double decode_magnitude(const Format& format, std::uint64_t magnitude) {
  if (magnitude > format.largest_magnitude()) {
    const bool infinite = format.specials == Specials::ieee && magnitude == format.infinity();
    return infinite ? std::numeric_limits<double>::infinity() : std::nan("");
  }
  const std::uint64_t one = std::uint64_t{1} << format.fraction;
  const int exponent = static_cast<int>(magnitude >> format.fraction);
  const bool subnormal = exponent == 0 && format.has_subnormals();
  return std::ldexp(static_cast<double>(magnitude % one + (subnormal ? 0 : one)),
                    (subnormal ? 1 : exponent) - format.bias - format.fraction);
}

/// Rounds a finite magnitude; the code may lie past the largest finite one.
std::uint64_t round_magnitude(const Format& format, double magnitude) {
  const int lowest = (format.has_subnormals() ? 1 : 0) - format.bias;
  const int exponent = magnitude == 0 ? lowest : std::max(std::ilogb(magnitude), lowest);
  const auto significand =
      static_cast<std::uint64_t>(std::nearbyint(std::ldexp(magnitude, format.fraction - exponent)));
  // The significand's leading one, and any carry out of it, add themselves to the exponent.
  const std::uint64_t one = std::uint64_t{1} << format.fraction;
  return std::max(static_cast<std::uint64_t>(exponent + format.bias) * one + significand, one) -
         one;
}

std::uint64_t encode_float(const Format& format, double value) {
  if (std::isnan(value)) return format.specials == Specials::none ? 0 : format.nan();
  std::uint64_t code =
      std::isinf(value) ? format.sign_bit() : round_magnitude(format, std::abs(value));
  if (code > format.largest_magnitude()) {
    switch (format.specials) {
      case Specials::none: code = format.largest_magnitude(); break;
      case Specials::ieee: code = format.infinity(); break;
      default: code = format.nan();
    }
  }
  const bool signless =
      !format.sign || (code == 0 && format.specials == Specials::nan_negative_zero);
  return std::signbit(value) && !signless ? code | format.sign_bit() : code;
}

}  // namespace

int bits_of(Element type) { return format_of(type).bits; }
bool is_integer(Element type) { return format_of(type).exponent == 0; }
bool is_signed(Element type) { return format_of(type).sign; }
bool is_scale_format(Element type) { return type == Element::ue8m0 || type == Element::ue4m3; }

double largest(Element type) {
  const Format& format = format_of(type);
  if (is_integer(type)) return std::ldexp(1.0, format.bits - (format.sign ? 1 : 0)) - 1;
  return decode_magnitude(format, format.largest_magnitude());
}

double unit_roundoff(Element type) {
  return is_integer(type) ? 0 : std::ldexp(1.0, -format_of(type).fraction - 1);
}

Element usual_accumulator(Element input) {
  if (is_integer(input)) return Element::s32;
  return input == Element::f64 ? Element::f64 : Element::f32;
}

double decode(Element type, std::uint64_t code) {
  if (type == Element::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(code));
  const Format& format = format_of(type);
  if (is_integer(type)) {
    const auto value = static_cast<double>(code);
    return value > largest(type) ? value - std::ldexp(1.0, format.bits) : value;
  }
  code >>= format.ignored;
  if (format.specials == Specials::nan_negative_zero && code == format.nan()) return std::nan("");
  const double magnitude = decode_magnitude(format, code % format.sign_bit());
  return format.sign && (code & format.sign_bit()) != 0 ? -magnitude : magnitude;
}

std::uint64_t encode(Element type, double value) {
  const Format& format = format_of(type);
  if (!is_integer(type)) return encode_float(format, value) << format.ignored;
  if (std::isnan(value)) return 0;
  const double lowest = format.sign ? -largest(type) - 1 : 0;
  const auto whole =
      static_cast<std::int64_t>(std::clamp(std::nearbyint(value), lowest, largest(type)));
  return static_cast<std::uint64_t>(whole) % (std::uint64_t{1} << format.bits);
}

}  // namespace mmagen
