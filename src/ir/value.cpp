#include "ir/value.hpp"

#include <bit>

#include "support/error.hpp"

namespace mmagen::ir {
namespace {

using enum BinaryOp;

bool is_literal(const Value& value, std::int64_t number) {
  const auto* known = value.as<Literal>();
  return known != nullptr && known->value == number;
}

/// An operation converts its operands to the type of the higher rank.
int rank_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::none: return 0;
    case Scalar::boolean: return 1;
    case Scalar::u8: return 2;
    case Scalar::u16: return 3;
    case Scalar::i32: return 4;
    case Scalar::u32: return 5;
    case Scalar::i64: return 6;
    case Scalar::u64: return 7;
    case Scalar::f32: return 8;
    case Scalar::f64: return 9;
    case Scalar::tensor_map: return 10;
  }
  fail(Exit::bug, "no such scalar");
}

/// C's usual arithmetic conversions.
Scalar common_type(const Value& left, const Value& right) {
  const Scalar wider = std::ranges::max(left.type().scalar, right.type().scalar, {}, rank_of);
  return wider == Scalar::boolean ? wider : std::ranges::max(wider, Scalar::i32, {}, rank_of);
}

Value simplified(BinaryOp op, const Value& left, const Value& right) {
  if (is_one_of(op, {add, subtract, shift_left, shift_right, bit_xor, bit_or, logical_or}) &&
      is_literal(right, 0))
    return left;
  if (is_one_of(op, {add, bit_xor, bit_or, logical_or}) && is_literal(left, 0)) return right;
  if (is_one_of(op, {multiply, divide, logical_and}) && is_literal(right, 1)) return left;
  if (is_one_of(op, {multiply, logical_and}) && is_literal(left, 1)) return right;
  if (is_one_of(op, {multiply, divide, remainder, logical_and}) && is_literal(left, 0)) return left;
  if (is_one_of(op, {multiply, logical_and}) && is_literal(right, 0)) return right;
  if (op == logical_or && is_literal(left, 1)) return left;
  if (op == logical_or && is_literal(right, 1)) return right;
  if (const auto* product = left.as<Binary>(); product != nullptr && product->op == multiply &&
                                               op == divide && is_signed(left.type().scalar)) {
    const auto* factor = product->right.as<Literal>();
    const auto* divisor = right.as<Literal>();
    if (factor != nullptr && divisor != nullptr && divisor->value != 0 &&
        factor->value % divisor->value == 0)
      return product->left * (factor->value / divisor->value);
  }
  if (op == remainder && is_literal(right, 1)) return literal(left.type(), 0);
  return {};
}

Value argument_for(const Function& callee, const Variable& parameter, const Value& argument) {
  if (parameter.count == 0) return converted(parameter.type, argument);
  const Variable* array = argument.variable();
  ensure(array != nullptr && array->count == parameter.count && array->type == parameter.type,
         "{} needs {} x {} for {}", callee.name, parameter.count, parameter.type.scalar,
         parameter.name);
  return argument;
}

}  // namespace

Value literal(Type type, std::int64_t value) { return Value(Expression{type, Literal{value}}); }

Value hexadecimal(Scalar type, std::uint64_t value) {
  return Value(Expression{type, Literal{static_cast<std::int64_t>(value), true}});
}

Value real(Scalar type, double value) { return literal(type, bits_of_real(type, value)); }

Value read(const VariableRef& variable) {
  return Value(Expression{variable->type, Read{variable}});
}

Value constant(std::string name, const Value& value, std::string note) {
  return read(std::make_shared<Variable>(Variable{.name = std::move(name),
                                                  .type = value.type(),
                                                  .storage = Storage::constant,
                                                  .value = value,
                                                  .note = std::move(note)}));
}

Value status(Status code) { return constant(formatted("status_{}", code), static_cast<int>(code)); }

Value binary(BinaryOp op, const Value& left, const Value& right) {
  if (left.type().is_pointer()) {
    ensure(is_one_of(op, {add, equal, not_equal}), "{} does not apply to pointers", op);
    if (op != add)
      return Value(Expression{Scalar::boolean, Binary{op, left, converted(left.type(), right)}});
    return is_literal(right, 0) ? left : Value(Expression{left.type(), Binary{op, left, right}});
  }
  const bool shifts = op == shift_left || op == shift_right;
  const Scalar type = common_type(left, shifts ? left : right);
  const bool is_arithmetic = is_comparison(op) || is_one_of(op, {add, subtract, multiply, divide});
  ensure(is_integer(type) || (is_real(type) && is_arithmetic), "{} does not apply to {}", op, type);
  const Value l = converted(type, left);
  const Value r = converted(type, right);
  const Scalar result = is_comparison(op) ? Scalar::boolean : type;
  if (l.as<Literal>() != nullptr && r.as<Literal>() != nullptr) {
    return literal(result, compute(op, type, l.as<Literal>()->value, r.as<Literal>()->value));
  }
  if (const Value shorter = is_real(type) ? Value() : simplified(op, l, r)) return shorter;
  return Value(Expression{result, Binary{op, l, r}});
}

Value operator!(const Value& operand) {
  if (const auto* known = operand.as<Literal>())
    return literal(Scalar::boolean, known->value == 0 ? 1 : 0);
  return Value(Expression{Scalar::boolean, Not{converted(Scalar::boolean, operand)}});
}

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  const Type type = if_true.type().is_pointer() ? if_true.type() : common_type(if_true, if_false);
  if (const auto* known = condition.as<Literal>())
    return converted(type, known->value != 0 ? if_true : if_false);
  return Value(Expression{type, Select{converted(Scalar::boolean, condition),
                                       converted(type, if_true), converted(type, if_false)}});
}

Value cast(Type type, const Value& operand) {
  if (operand.type() == type) return operand;
  if (const auto* known = operand.as<Literal>()) {
    const std::int64_t value = type.is_pointer()
                                   ? known->value
                                   : cast_number(operand.type().scalar, type.scalar, known->value);
    return Value(Expression{type, Literal{value, known->hexadecimal}});
  }
  return Value(Expression{type, Cast{operand}});
}

Value converted(Type type, const Value& operand) {
  const Type from = operand.type();
  if (from == type || operand.as<Literal>() != nullptr) return cast(type, operand);
  const bool widens = !type.is_pointer() && !from.is_pointer() && is_integer(type.scalar) &&
                      is_integer(from.scalar) && bits_of(type.scalar) >= bits_of(from.scalar);
  const bool drops_const = from.pointer == Pointer::to_const && type.pointer != Pointer::to_const;
  const bool same_address = type.is_pointer() && from.is_pointer() && !drops_const &&
                            (type.scalar == from.scalar || type.scalar == Scalar::none);
  ensure(widens || same_address, "{} does not convert to {}", from.scalar, type.scalar);
  return Value(Expression{type, Cast{operand, /*implicit=*/true}});
}

Value call(const FunctionRef& callee, std::vector<Value> arguments) {
  for (std::size_t i = 0; i < callee->parameters.size(); ++i) {
    const Variable& parameter = *callee->parameters[i];
    if (i == arguments.size()) arguments.push_back(parameter.value);
    ensure(static_cast<bool>(arguments[i]), "{} needs {}", callee->name, parameter.name);
    arguments[i] = argument_for(*callee, parameter, arguments[i]);
  }
  ensure(arguments.size() == callee->parameters.size(), "too many arguments for {}", callee->name);
  return Value(Expression{callee->result, Call{callee, std::move(arguments)}});
}

Value ceil_div(const Value& value, const Value& divisor) { return (value + divisor - 1) / divisor; }

std::int64_t evaluate(const Value& value) {
  if (const auto* known = value.as<Literal>()) return known->value;
  if (const auto* node = value.as<Cast>())
    return cast_number(node->operand.type().scalar, value.type().scalar, evaluate(node->operand));
  if (const auto* node = value.as<Binary>()) {
    return compute(node->op, node->left.type().scalar, evaluate(node->left), evaluate(node->right));
  }
  if (const auto* node = value.as<Select>())
    return evaluate(evaluate(node->condition) != 0 ? node->if_true : node->if_false);
  const Variable* variable = value.variable();
  if (variable == nullptr || variable->storage != Storage::constant)
    fail(Exit::bug, "not a constant");
  return evaluate(variable->value);
}

std::int64_t wrapped(Scalar type, std::int64_t value) {
  switch (type) {
    case Scalar::boolean: return value != 0 ? 1 : 0;
    case Scalar::u8: return static_cast<std::uint8_t>(value);
    case Scalar::u16: return static_cast<std::uint16_t>(value);
    case Scalar::i32: return static_cast<std::int32_t>(value);
    case Scalar::u32: return static_cast<std::uint32_t>(value);
    default: return value;
  }
}

std::int64_t bits_of_real(Scalar type, double value) {
  if (type == Scalar::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::bit_cast<std::int64_t>(value);
}

double real_of_bits(Scalar type, std::int64_t bits) {
  if (type == Scalar::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return std::bit_cast<double>(bits);
}

std::int64_t cast_number(Scalar from, Scalar to, std::int64_t value) {
  if (is_real(from)) {
    const double number = real_of_bits(from, value);
    if (is_real(to)) return bits_of_real(to, number);
    if (to == Scalar::boolean) return number != 0 ? 1 : 0;
    if (to == Scalar::u64) return static_cast<std::int64_t>(static_cast<std::uint64_t>(number));
    return wrapped(to, static_cast<std::int64_t>(number));
  }
  if (!is_real(to)) return wrapped(to, value);
  // Through a double, a 64-bit integer would be rounded twice.
  const auto rounded = [&](auto number) {
    return bits_of_real(
        to, to == Scalar::f32 ? static_cast<float>(number) : static_cast<double>(number));
  };
  return is_signed(from) ? rounded(value) : rounded(static_cast<std::uint64_t>(value));
}

namespace {

/// A double has enough bits that rounding its result again gives the right f32.
std::int64_t compute_real(BinaryOp op, Scalar type, double l, double r) {
  switch (op) {
    case multiply: return bits_of_real(type, l * r);
    case divide: return bits_of_real(type, l / r);
    case add: return bits_of_real(type, l + r);
    case subtract: return bits_of_real(type, l - r);
    case less: return l < r ? 1 : 0;
    case less_equal: return l <= r ? 1 : 0;
    case greater: return l > r ? 1 : 0;
    case greater_equal: return l >= r ? 1 : 0;
    case equal: return l == r ? 1 : 0;
    default: return l != r ? 1 : 0;
  }
}

template <class Int>
std::uint64_t compute_as(BinaryOp op, Int l, Int r) {
  // Unsigned where the sign makes no difference, so that overflow wraps.
  const auto ul = static_cast<std::uint64_t>(l);
  const auto ur = static_cast<std::uint64_t>(r);
  switch (op) {
    case multiply: return ul * ur;
    case divide: return static_cast<std::uint64_t>(l / r);
    case remainder: return static_cast<std::uint64_t>(l % r);
    case add: return ul + ur;
    case subtract: return ul - ur;
    case shift_left: return ul << ur;
    case shift_right: return static_cast<std::uint64_t>(l >> r);
    case less: return l < r;
    case less_equal: return l <= r;
    case greater: return l > r;
    case greater_equal: return l >= r;
    case equal: return l == r;
    case not_equal: return l != r;
    case bit_xor: return ul ^ ur;
    case bit_and:
    case logical_and: return ul & ur;
    default: return ul | ur;
  }
}

}  // namespace

std::int64_t compute(BinaryOp op, Scalar type, std::int64_t left, std::int64_t right) {
  if (is_real(type))
    return compute_real(op, type, real_of_bits(type, left), real_of_bits(type, right));
  ensure(right != 0 || (op != divide && op != remainder), "division by zero");
  const std::uint64_t result = is_signed(type) ? compute_as(op, left, right)
                                               : compute_as(op, static_cast<std::uint64_t>(left),
                                                            static_cast<std::uint64_t>(right));
  return wrapped(type, static_cast<std::int64_t>(result));
}

}  // namespace mmagen::ir
