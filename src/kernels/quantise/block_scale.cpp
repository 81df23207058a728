#include "kernels/quantise/block_scale.hpp"

#include <cmath>

#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/numbers.hpp"
#include "kernels/pack/scale_layout.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Value greater_bits(const Value& first, const Value& second) {
  Builder b({.name = "greater_bits", .result = u32});
  const Value x = b.parameter("x", u32);
  const Value y = b.parameter("y", u32);
  b.give(select(x < y, y, x));
  return call(b.finish(), {first, second});
}

/// Markstein's correction, which holds for the smallest quotients too. One that overflows is NaN.
Value divided(Vendor vendor, const Value& dividend, const Value& divisor, const Value& inverse) {
  Builder b({.name = "divided",
             .summary = "x / y, nearly always rounded as a division would, from about 1 / y.",
             .result = f32});
  const Value x = b.parameter("x", f32);
  const Value y = b.parameter("y", f32);
  const Value about = b.parameter("inverse", f32);
  const Value first = b.let("first", x * about);
  const Value excess = b.let("excess", ops::fma(vendor, first, y, x * real(f32, -1)));
  b.give(ops::fma(vendor, excess, about * real(f32, -1), first));
  return call(b.finish(), {dividend, divisor, inverse});
}

/// `scale_code(largest_bits[, global])`
FunctionRef scale_encoder(const KernelContext& context, const Quantised& matrix) {
  const Element format = matrix.scaling.format;
  Scope b(context,
          {.name = "scale_code",
           .summary = formatted("A block's scale in {}: 1 for zeros, and NaN unless all is finite.",
                                format),
           .result = u32});
  const Value bits = b.parameter("largest_bits", u32);
  Value range = real(f32, largest(matrix.type));
  if (matrix.scaling.has_global) range = b.let("range", range * b.parameter("global", f32));
  const Value inverse = matrix.scaling.has_global ? ops::reciprocal(b.vendor, range)
                                                  : real(f32, 1 / largest(matrix.type));
  b.note("It must have a normal reciprocal.");
  const Value least = real(f32, std::max(decode(format, 1), 0x1p-126));
  const Value most = real(f32, std::min(largest(format), 0x1p126));
  const Value quotient = divided(b.vendor, ops::bit_cast(f32, bits), range, inverse);
  b.note("In this order, the NaN of an overflow becomes the largest scale.");
  const Value wanted =
      b.let("wanted", ops::maximum(b.vendor, ops::minimum(b.vendor, quotient, most), least));
  Value code = ops::bit_cast(u32, wanted);
  if (format == Element::ue8m0) {
    code = (code + hexadecimal(u32, 0x7fffff)) >> 23;
  } else if (format != Element::f32) {
    code =
        cast(u32, stored_as(b.target, format == Element::ue4m3 ? Element::e4m3 : format, wanted));
  }
  const auto code_of = [&](double value) { return hexadecimal(u32, encode(format, value)); };
  b.give(select(bits == 0, code_of(1),
                select(bits < hexadecimal(u32, 0x7f800000), code, code_of(std::nan("")))));
  return b.finish();
}

}  // namespace

Value widest(const Value& so_far, const Value& x) {
  return greater_bits(so_far, ops::bit_cast(u32, x) & hexadecimal(u32, 0x7fffffff));
}

void share_widest(Scope& b, const Value& bits, int lanes) {
  for (int mask = 1; mask < lanes; mask *= 2)
    b.assign(bits,
             greater_bits(bits, ops::shuffle_xor(b.target, b.target.waves.front(), bits, mask)));
}

BlockScale::BlockScale(Scope& b, const Quantised& matrix, const ScaleArguments& scales,
                       const Value& largest_bits)
    : b_(b), scaling_(matrix.scaling), scales_(scales) {
  std::vector arguments{largest_bits};
  if (scaling_.has_global) arguments.push_back(b.let("global", scales.global[0]));
  code_ = b.let("code", call(scale_encoder(b.context, matrix), arguments));
  const Value scale = value_of_scale(b.target, scaling_.format, code_);
  const Value divisor =
      b.let("divisor", scaling_.has_global
                           ? ops::maximum(b.vendor, scale * arguments.back(), real(f32, 0x1p-126))
                           : scale);
  const Value about = b.let("about", ops::reciprocal(b.vendor, divisor));
  b.note("1 / divisor is the sum of these two. Both are positive, so an overflow keeps its sign.");
  inverse_ = b.let("inverse", about * real(f32, 1 - 0x1p-22));
  remainder_ = b.let("inverse_rest",
                     ops::fma(b.vendor, divisor * real(f32, -1), inverse_, real(f32, 1)) * about);
}

void BlockScale::store(const ScalePlace& place, const Value& blocks) const {
  const Value index = scaling_.layout == ScaleLayout::linear
                          ? place.row * scales_.ld + place.block * scales_.step
                          : call(swizzled_scale_index(), {place.row, place.block, blocks});
  const Scalar stored = storage_for(scaling_.format);
  b_.assign(scales_.data[place.batch * scales_.stride + index],
            stored == f32 ? ops::bit_cast(f32, code_) : cast(stored, code_));
}

/// With a reciprocal of only 24 bits, the many quotients that are ties of the narrow type would
/// fall to either side.
Value BlockScale::scaled(const Value& x) const {
  return ops::fma(b_.vendor, x, inverse_, x * remainder_);
}

}  // namespace mmagen::kernels
