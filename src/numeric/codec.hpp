// Decoding and rounding for inner loops, with nothing left to look up or to ask of libm.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <vector>

#include "numeric/element.hpp"

namespace mmagen {

/// For the exponents of normal doubles.
inline double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

/// -1023 for a zero, and 1024 for an infinity or NaN.
constexpr int exponent_of(double value) {
  return static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52 & 0x7ff) - 1023;
}

class Codec {
 public:
  /// Lives as long as the program.
  static const Codec& of(Element type);

  [[nodiscard]] Element type() const { return type_; }
  /// Of every code, for types of up to 16 bits; else empty.
  [[nodiscard]] std::span<const float> values() const { return values_; }
  [[nodiscard]] double decode(std::uint64_t code) const {
    if (!values_.empty()) return values_[code];
    if (type_ == Element::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(code));
    if (type_ == Element::f64) return std::bit_cast<double>(code);
    if (type_ == Element::s32) return static_cast<std::int32_t>(code);
    constexpr std::uint32_t tf32_bits = 0xffffe000;
    return std::bit_cast<float>(static_cast<std::uint32_t>(code) & tf32_bits);
  }

  // The rest is for floats.
  [[nodiscard]] int fraction_bits() const { return fraction_bits_; }
  /// The exponent of the smallest normal number, which the subnormals share.
  [[nodiscard]] int lowest_exponent() const { return lowest_exponent_; }
  [[nodiscard]] int highest_exponent() const { return exponent_of(largest_); }

  // The rest is for f32, f16 and bf16.
  /// To nearest, ties to even.
  [[nodiscard]] double rounded(double value) const {
    if (!std::isfinite(value)) return value;
    // An addition to this leaves no room for the bits below the type's last.
    const double shifter = 1.5 * power_of_two(last_place(value, fraction_bits_) + 52);
    return within_range(std::copysign(value + shifter - shifter, value));
  }
  /// Towards zero, to `bits` of fraction. Past the largest exponent it is an infinity all the same.
  [[nodiscard]] double truncated(double value, int bits) const {
    if (!std::isfinite(value)) return value;
    const int place = last_place(value, bits);
    const auto units = static_cast<std::int64_t>(value * power_of_two(-place));
    return within_range(static_cast<double>(units) * power_of_two(place));
  }
  /// The code of a value that the type holds exactly.
  [[nodiscard]] std::uint64_t code_of(double value) const {
    if (!std::isfinite(value)) return encode(type_, value);
    // With the type's subnormals moved onto a double's, the two have the same leading bits.
    const double moved = std::abs(value) * power_of_two(-1022 - lowest_exponent_);
    return std::bit_cast<std::uint64_t>(moved) >> (52 - fraction_bits_) |
           (std::signbit(value) ? sign_bit_ : 0);
  }

 private:
  explicit Codec(Element type);

  [[nodiscard]] int last_place(double value, int bits) const {
    return std::max(exponent_of(value), lowest_exponent_) - bits;
  }
  [[nodiscard]] double within_range(double value) const {
    return std::abs(value) > largest_ ? value * HUGE_VAL : value;
  }

  Element type_;
  std::uint64_t sign_bit_;
  double largest_;
  int fraction_bits_ = 0;
  int lowest_exponent_ = 0;
  std::vector<float> values_;
};

}  // namespace mmagen
