#include "catalog/group.hpp"

namespace mmagen {

std::vector<int> range(int first, int last, int step) {
  std::vector<int> values;
  for (int value = first; value <= last; value += step) values.push_back(value);
  return values;
}

constexpr Rule satfinite_needs_integers{
    "satfinite_needs_integers", Field::satfinite, "only 4-bit and 8-bit integer products saturate",
    [](const Form& f) { return !f.satfinite || (is_integer(f.a) && f.a != Element::b1); }};

constexpr Rule wide_floats_need_same_types{
    "a_and_b_differ", Field::b, "with f16, bf16 or tf32, A and B must have the same type",
    [](const Form& f) { return bits_of(f.a) < 16 || f.a == f.b; }};

constexpr Rule bf16_needs_f32{
    "bf16_needs_f32", Field::d, "bf16 products accumulate only in f32",
    [](const Form& f) { return f.a != Element::bf16 || f.d == Element::f32; }};

constexpr Rule accumulates_in_place{"c_and_d_differ", Field::d,
                                    "C and D must have the same type in this instruction",
                                    [](const Form& f) { return f.c == f.d; }};

constexpr Rule bits_need_an_operation{
    "needs_bit_op", Field::bit_op, "b1 needs a bit_op: xor or and",
    [](const Form& f) { return f.a != Element::b1 || f.bit_op != BitOp::none; }};

constexpr Rule only_16_bit_types_transpose{
    "transpose_needs_16_bits", Field::layout_a,
    "only f16 and bf16 can be transposed; other types need a row A and a col B", [](const Form& f) {
      return bits_of(f.a) == 16 || (f.layout_a == Order::row && f.layout_b == Order::col);
    }};

}  // namespace mmagen
