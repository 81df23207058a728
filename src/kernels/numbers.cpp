#include "kernels/numbers.hpp"

#include <cmath>

#include "catalog/features.hpp"
#include "ir/ops/numbers.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Value single(double value) { return real(f32, value); }
Value word(std::uint64_t value) { return hexadecimal(u32, value); }

/// Only some targets convert FP8, each in one flavour, so it is done in integers.
struct Minifloat {
  explicit Minifloat(Element type)
      : fraction(-std::ilogb(unit_roundoff(type)) - 1),
        smallest(decode(type, 1)),
        dropped(23 - fraction),
        rebias(word(static_cast<std::uint64_t>(126 + std::ilogb(smallest) + fraction) << 23)),
        has_negative_zero(encode(type, -0.0) != 0) {}

  int fraction;
  double smallest;
  int dropped;   ///< The bits of an f32's fraction that it lacks.
  Value rebias;  ///< The difference of the exponents' biases, in an f32's place.
  bool has_negative_zero;
};

FunctionRef minifloat_encoder(Vendor vendor, Element type) {
  const Minifloat format(type);
  Builder b({.name = formatted("round_to_{}", type),
             .summary = "To nearest even; it saturates.",
             .result = u8});
  const Value x = b.parameter("x", f32);
  const Value bits = b.let("bits", ops::bit_cast(u32, x));
  const Value size = b.let("size", ops::minimum(vendor, ops::bit_cast(f32, bits & word(0x7fffffff)),
                                                single(largest(type))));
  const Value wide = b.let("wide", ops::bit_cast(u32, size) - format.rebias);
  const Value normal = b.let(
      "normal", (wide + word((1U << (format.dropped - 1)) - 1) + ((wide >> format.dropped) & 1)) >>
                    format.dropped);
  b.note("In this sum, the last bit is worth the smallest subnormal.");
  const Value subnormal = b.let(
      "subnormal", ops::bit_cast(u32, size + single(std::ldexp(format.smallest, 23))) & word(0x7f));
  const Value code =
      b.let("code",
            select(size < single(std::ldexp(format.smallest, format.fraction)), subnormal, normal));
  const Value with_sign = code | ((bits >> (32 - bits_of(type))) & word(1U << (bits_of(type) - 1)));
  b.give(cast(u8, select(binary(BinaryOp::equal, x, x),
                         format.has_negative_zero ? with_sign : select(code == 0, 0, with_sign),
                         word(encode(type, std::nan(""))))));
  return b.finish();
}

FunctionRef minifloat_decoder(Element type) {
  const Minifloat format(type);
  Builder b({.name = formatted("widen_{}", type), .result = f32});
  const Value code = b.parameter("code", u32);
  const Value size = b.let("size", code & word(0x7f));
  const Value subnormal =
      b.let("subnormal", ops::bit_cast(u32, cast(f32, size) * single(format.smallest)));
  const Value finite = b.let("finite", select(size < (1 << format.fraction), subnormal,
                                              (size << format.dropped) + format.rebias));
  const Value bits = format.has_negative_zero
                         ? select(size > word(encode(type, largest(type))),
                                  word(0x7f800000) | (size << format.dropped), finite)
                         : select(code == word(0x80), word(0x7fc00000), finite);
  b.give(ops::bit_cast(f32, bits | ((code & word(0x80)) << 24)));
  return b.finish();
}

FunctionRef byte_encoder(Vendor vendor, Element type) {
  Builder b({.name = formatted("round_to_{}", type),
             .summary = "To nearest even; it saturates.",
             .result = u8});
  const Value above =
      ops::maximum(vendor, b.parameter("x", f32), single(is_signed(type) ? -128 : 0));
  const Value within = b.let("within", ops::minimum(vendor, above, single(largest(type))));
  b.note("In this sum, the last bit is worth 1.");
  b.note("The 128 keeps a float's register from being stored as a byte, which ptxas may convert.");
  b.give(cast(u8, ops::bit_cast(u32, within + single(0x1.8p23 + 128)) - 128));
  return b.finish();
}

}  // namespace

Value times(const Value& a, const Value& b) {
  return a.type() == i32 ? cast(i32, cast(u32, a) * b) : a * b;
}

Value plus(const Value& a, const Value& b) {
  return a.type() == i32 ? cast(i32, cast(u32, a) + b) : a + b;
}

Value number_from(const Target& target, Element type, const Value& stored, Element arithmetic) {
  const Scalar wanted = storage_for(arithmetic);
  if (bits_of(type) >= 32 || type == Element::u8) return cast(wanted, stored);
  if (type == Element::s8) return cast(wanted, (cast(i32, stored) ^ 128) - 128);
  return bits_of(type) == 16 ? ops::widen(target, type, stored)
                             : call(minifloat_decoder(type), {stored});
}

Value stored_as(const Target& target, Element type, const Value& number) {
  if (bits_of(type) >= 32) return cast(storage_for(type), number);
  if (bits_of(type) == 16) return ops::round_to(target, type, number);
  return call((is_integer(type) ? byte_encoder : minifloat_encoder)(target.vendor(), type),
              {number});
}

Value packed_as(const Target& target, Element type, const std::vector<Value>& numbers) {
  if (bits_of(type) == 16) return ops::pack_pair(target, type, numbers.at(0), numbers.at(1));
  // Every target that has TMA also has this conversion, in every version of PTX.
  if (supports(target, Feature::tma) && is_one_of(type, {Element::e4m3, Element::e5m2})) {
    const Value low = ops::pack_pair(target, type, numbers.at(0), numbers.at(1));
    return numbers.size() == 2 ? low
                               : low | (ops::pack_pair(target, type, numbers[2], numbers[3]) << 16);
  }
  Value bytes = literal(u32, 0);
  for (int shift = 0; const Value& number : numbers) {
    bytes = bytes | (cast(u32, stored_as(target, type, number)) << shift);
    shift += 8;
  }
  return bytes;
}

}  // namespace mmagen::kernels
