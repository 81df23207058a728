// Expressions. They fold literals and identities, so that general formulas print tidily.
#pragma once

#include "ir/ir.hpp"

namespace mmagen::ir {

Value literal(Type type, std::int64_t value);
Value hexadecimal(Scalar type, std::uint64_t value);
/// An f32 or an f64.
Value real(Scalar type, double value);
Value read(const VariableRef& variable);
/// A number that the output names.
Value constant(std::string name, const Value& value, std::string note = "");
Value status(Status code);

Value binary(BinaryOp op, const Value& left, const Value& right);
Value operator!(const Value& operand);
Value select(const Value& condition, const Value& if_true, const Value& if_false);
Value cast(Type type, const Value& operand);
/// Only what C does unasked and without loss of bits.
Value converted(Type type, const Value& operand);
Value call(const FunctionRef& callee, std::vector<Value> arguments = {});
Value ceil_div(const Value& value, const Value& divisor);

/// The value of an expression of literals and constants.
std::int64_t evaluate(const Value& value);
/// `value` as `type` holds it, sign- or zero-extended.
std::int64_t wrapped(Scalar type, std::int64_t value);
/// An f32 or an f64 travels as its bits, here and in a Literal.
std::int64_t bits_of_real(Scalar type, double value);
double real_of_bits(Scalar type, std::int64_t bits);
/// The result of a Cast between numbers.
std::int64_t cast_number(Scalar from, Scalar to, std::int64_t value);
/// The result of `op` on two numbers of `type`.
std::int64_t compute(BinaryOp op, Scalar type, std::int64_t left, std::int64_t right);

// clang-format off
inline Value operator*(const Value& l, const Value& r) { return binary(BinaryOp::multiply, l, r); }
inline Value operator/(const Value& l, const Value& r) { return binary(BinaryOp::divide, l, r); }
inline Value operator%(const Value& l, const Value& r) { return binary(BinaryOp::remainder, l, r); }
inline Value operator+(const Value& l, const Value& r) { return binary(BinaryOp::add, l, r); }
inline Value operator-(const Value& l, const Value& r) { return binary(BinaryOp::subtract, l, r); }
inline Value operator<<(const Value& l, const Value& r) { return binary(BinaryOp::shift_left, l, r); }
inline Value operator>>(const Value& l, const Value& r) { return binary(BinaryOp::shift_right, l, r); }
inline Value operator<(const Value& l, const Value& r) { return binary(BinaryOp::less, l, r); }
inline Value operator<=(const Value& l, const Value& r) { return binary(BinaryOp::less_equal, l, r); }
inline Value operator>(const Value& l, const Value& r) { return binary(BinaryOp::greater, l, r); }
inline Value operator>=(const Value& l, const Value& r) { return binary(BinaryOp::greater_equal, l, r); }
inline Value operator==(const Value& l, const Value& r) { return binary(BinaryOp::equal, l, r); }
inline Value operator!=(const Value& l, const Value& r) { return binary(BinaryOp::not_equal, l, r); }
inline Value operator&(const Value& l, const Value& r) { return binary(BinaryOp::bit_and, l, r); }
inline Value operator^(const Value& l, const Value& r) { return binary(BinaryOp::bit_xor, l, r); }
inline Value operator|(const Value& l, const Value& r) { return binary(BinaryOp::bit_or, l, r); }
inline Value operator&&(const Value& l, const Value& r) { return binary(BinaryOp::logical_and, l, r); }
inline Value operator||(const Value& l, const Value& r) { return binary(BinaryOp::logical_or, l, r); }
// clang-format on

}  // namespace mmagen::ir
