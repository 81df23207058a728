// Arithmetic beyond the operators, and conversions. Each works on every target.
#pragma once

#include <array>

#include "ir/builder.hpp"

namespace mmagen::ir::ops {

/// Between types of one size.
Value bit_cast(Scalar type, const Value& value);
/// The same integer, which the compiler cannot see through, so it keeps a sum in the order given.
Value opaque(Vendor vendor, const Value& value);
/// Likewise, and the compiler cannot move it, nor anything that is computed from it, out of a loop.
Value pinned(Vendor vendor, const Value& value);
/// Byte i of the result is byte `picks[i]` of the eight in `low` and `high`.
Value permute_bytes(Vendor vendor, const Value& low, const Value& high, std::array<int, 4> picks);

// Of f32 or f64 values.
Value fma(Vendor vendor, const Value& a, const Value& b, const Value& c);
Value maximum(Vendor vendor, const Value& a, const Value& b);
Value minimum(Vendor vendor, const Value& a, const Value& b);

// The hardware's approximations, in f32. Their last bits differ between GPUs.
Value exp2(Vendor vendor, const Value& x);
Value reciprocal(Vendor vendor, const Value& x);
Value reciprocal_root(Vendor vendor, const Value& x);

/// An f32 rounded to nearest even: f16 or bf16 as a u16, tf32 as a u32.
Value round_to(const Target& target, Element type, const Value& value);
/// The reverse, which is exact, and also takes the target's FP8. Bits above the element's are
/// ignored.
Value widen(const Target& target, Element type, const Value& bits);
/// Two f32 values rounded to f16, bf16 or the target's FP8, in one u32. FP8 saturates.
Value pack_pair(const Target& target, Element type, const Value& low, const Value& high);

}  // namespace mmagen::ir::ops
