#include "sim/expressions.hpp"

#include <cmath>
#include <functional>
#include <limits>

#include "sim/fault.hpp"

namespace mmagen::sim {
namespace {

using ir::BinaryOp;
using ir::Scalar;

/// Calls `visit` with a zero of the C++ type.
template <class Visit>
void with_type(Scalar type, const Visit& visit) {
  switch (type) {
    case Scalar::boolean: return visit(bool{});
    case Scalar::u8: return visit(std::uint8_t{});
    case Scalar::u16: return visit(std::uint16_t{});
    case Scalar::i32: return visit(std::int32_t{});
    case Scalar::u32: return visit(std::uint32_t{});
    case Scalar::i64: return visit(std::int64_t{});
    case Scalar::f32: return visit(float{});
    case Scalar::f64: return visit(double{});
    default: return visit(std::uint64_t{});
  }
}

template <class T>
struct Operands {
  BinaryOp op;
  Lanes lanes;
  Word* result;
  Source left;
  Source right;

  template <class Function>
  void each(const Function& function) const {
    for (const int lane : lanes)
      result[lane] = to_word(function(from_word<T>(left[lane]), from_word<T>(right[lane])));
  }

  [[noreturn]] void undefined(T l, T r) const { fault("{} {} {} is undefined", l, op, r); }

  /// `overflows(l, r, &result)` is a compiler's checked operation.
  template <class Overflows>
  void checked(const Overflows& overflows) const {
    each([&](T l, T r) {
      T value{};
      if (overflows(l, r, &value) && std::is_signed_v<T>) undefined(l, r);
      return value;
    });
  }

  template <class Function>
  void divided(const Function& function) const {
    each([&](T l, T r) -> T {
      if (r == 0 || (std::is_signed_v<T> && r == T(-1) && l == std::numeric_limits<T>::min()))
        undefined(l, r);
      return function(l, r);
    });
  }

  void shifted() const {
    each([&](T l, T r) -> T {
      if (static_cast<Word>(r) >= 8 * sizeof(T)) undefined(l, r);
      return op == BinaryOp::shift_left ? l << r : l >> r;
    });
  }

  void compare() const {
    switch (op) {
      case BinaryOp::less: return each(std::less{});
      case BinaryOp::less_equal: return each(std::less_equal{});
      case BinaryOp::greater: return each(std::greater{});
      case BinaryOp::greater_equal: return each(std::greater_equal{});
      case BinaryOp::equal: return each(std::equal_to{});
      default: return each(std::not_equal_to{});
    }
  }

  void on_floats() const {
    switch (op) {
      case BinaryOp::multiply: return each(std::multiplies{});
      case BinaryOp::divide: return each(std::divides{});
      case BinaryOp::add: return each(std::plus{});
      case BinaryOp::subtract: return each(std::minus{});
      default: return compare();
    }
  }

  void on_integers() const {
    switch (op) {
      case BinaryOp::multiply:
        return checked([](T l, T r, T* out) { return __builtin_mul_overflow(l, r, out); });
      case BinaryOp::add:
        return checked([](T l, T r, T* out) { return __builtin_add_overflow(l, r, out); });
      case BinaryOp::subtract:
        return checked([](T l, T r, T* out) { return __builtin_sub_overflow(l, r, out); });
      case BinaryOp::divide: return divided(std::divides{});
      case BinaryOp::remainder: return divided(std::modulus{});
      case BinaryOp::shift_left:
      case BinaryOp::shift_right: return shifted();
      case BinaryOp::bit_and:
      case BinaryOp::logical_and: return each(std::bit_and{});
      case BinaryOp::bit_xor: return each(std::bit_xor{});
      case BinaryOp::bit_or:
      case BinaryOp::logical_or: return each(std::bit_or{});
      default: return compare();
    }
  }
};

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    const long double whole = std::trunc(value);
    if (!(whole >= std::numeric_limits<To>::min() && whole <= std::numeric_limits<To>::max()))
      fault("{} does not fit the integer that it is cast to", value);
  }
  return static_cast<To>(value);
}

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): the operands write through it.
void apply(BinaryOp op, Scalar type, Lanes lanes, Word* result, Source left, Source right) {
  with_type(type, [&]<class T>(T /*zero*/) {
    if constexpr (std::is_floating_point_v<T>) {
      Operands<T>{op, lanes, result, left, right}.on_floats();
    } else {
      using Promoted = decltype(T{} + T{});
      Operands<Promoted>{op, lanes, result, left, right}.on_integers();
    }
  });
}

void convert(Scalar from, Scalar to, Lanes lanes, Word* result, Source operand) {
  with_type(from, [&]<class From>(From /*zero*/) {
    with_type(to, [&]<class To>(To /*zero*/) {
      for (const int lane : lanes)
        result[lane] = to_word(converted<To>(from_word<From>(operand[lane])));
    });
  });
}

}  // namespace mmagen::sim
