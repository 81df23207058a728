// Element types and their exact encodings.
#pragma once

#include <cstdint>

#include "support/enum_names.hpp"

namespace mmagen {

enum class Element : std::uint8_t {
  f64,
  f32,
  tf32,
  f16,
  bf16,
  e4m3,
  e5m2,
  e4m3fnuz,
  e5m2fnuz,
  e3m2,
  e2m3,
  e2m1,
  s32,
  s8,
  u8,
  s4,
  u4,
  b1,
  ue8m0,
  ue4m3,  // Only scales have these two.
};

constexpr auto spellings(Element /*tag*/) {
  return names("f64", "f32", "tf32", "f16", "bf16", "e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz", "e3m2",
               "e2m3", "e2m1", "s32", "s8", "u8", "s4", "u4", "b1", "ue8m0", "ue4m3");
}

/// Bits in memory: tf32 has 32, of which the low 13 are ignored.
int bits_of(Element type);
bool is_integer(Element type);
bool is_signed(Element type);
bool is_scale_format(Element type);
/// The largest finite value.
double largest(Element type);
/// The largest relative error of rounding a normal number to `type`; 0 for integers.
double unit_roundoff(Element type);
/// f32, f64 or s32.
Element usual_accumulator(Element input);

double decode(Element type, std::uint64_t code);
/// Rounds to nearest, ties to even. A value out of range becomes an infinity, else NaN, else the
/// nearest finite value: the first of them that the type has.
std::uint64_t encode(Element type, double value);

}  // namespace mmagen
