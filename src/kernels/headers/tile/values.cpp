#include "kernels/headers/tile/values.hpp"

#include "ir/ops/numbers.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Variable values_of(const Operand& operand, Storage storage) {
  return array_of("values", value_scalar(operand), operand.layout.slots(), storage);
}

Value saturated_byte(Element type, const Value& value) {
  const int lowest = is_signed(type) ? -128 : 0;
  Builder b({.name = formatted("saturate_to_{}", type), .result = u32});
  const Value number = b.parameter("value", i32);
  const Value raised = b.let("raised", select(number < lowest, lowest, number));
  b.give(cast(u32, select(raised > lowest + 255, lowest + 255, raised)) & 255);
  return call(b.finish(), {value});
}

Value value_of(const Target& target, Element type, const Value& bits) {
  if (type == value_type(type)) return bits;
  if (type == Element::s8) return cast(i32, bits << 24) >> 24;
  if (type == Element::u8) return cast(i32, bits & 255);
  return ops::widen(target, type, bits);
}

/// The register that holds `values` from `first` on.
Value register_of(const Target& target, Element type, const Value& values, const Value& first) {
  if (type == value_type(type)) return values[first];
  if (type == Element::tf32) return ops::round_to(target, type, values[first]);
  const int bits = bits_of(type);
  Value word = 0;
  for (int i = 0; i < 32 / bits; i += is_integer(type) ? 1 : 2) {
    const Value part =
        is_integer(type) ? saturated_byte(type, values[first + i])
                         : ops::pack_pair(target, type, values[first + i], values[first + (i + 1)]);
    word = word | (part << (i * bits));
  }
  return word;
}

}  // namespace

Scalar value_scalar(const Operand& operand) { return register_for(value_type(operand.type)); }

FunctionRef unpack_function(const Target& target, const FragmentRef& type) {
  const Operand& operand = type->operand;
  const int per_register = operand.register_bits() / operand.slot_bits;
  Builder b({.name = "unpack"});
  const Value values = b.parameter(values_of(operand, Storage::output));
  const Value fragment = b.parameter(fragment_of("fragment", type));
  b.unrolled("slot", operand.layout.slots(), [&](const Value& slot) {
    const Value word = fragment[slot / per_register];
    const Value bits = per_register == 1 ? word : word >> (slot % per_register * operand.slot_bits);
    b.assign(values[slot], value_of(target, operand.type, bits));
  });
  return b.finish();
}

FunctionRef pack_function(const Target& target, const FragmentRef& type) {
  Builder b({.name = "pack"});
  const Value fragment = b.parameter(fragment_of("fragment", type, Storage::output));
  pack_into(b, target, type->operand.type, fragment,
            b.parameter(values_of(type->operand, Storage::value)));
  return b.finish();
}

FunctionRef fill_function(const Target& target, const FragmentRef& type) {
  Builder b({.name = "fill"});
  const Value fragment = b.parameter(fragment_of("fragment", type, Storage::output));
  const Value value = b.parameter("value", value_scalar(type->operand));
  const Value values = b.declare(values_of(type->operand, Storage::variable));
  b.unrolled("slot", type->operand.layout.slots(),
             [&](const Value& slot) { b.assign(values[slot], value); });
  b.run(pack_function(target, type), {fragment, values});
  return b.finish();
}

Value unpacked(Builder& b, const Target& target, const Value& fragment) {
  const FragmentRef& type = fragment.variable()->fragment;
  const Value values = b.declare(values_of(type->operand, Storage::variable));
  b.run(unpack_function(target, type), {values, fragment});
  return values;
}

void pack_into(Builder& b, const Target& target, Element type, const Value& registers,
               const Value& values) {
  const int per_register = std::max(32 / bits_of(type), 1);
  b.unrolled("i", registers.variable()->count, [&](const Value& i) {
    b.assign(registers[i], register_of(target, type, values, i * per_register));
  });
}

Value in_words(const Value& value, const std::function<Value(const Value&)>& exchange) {
  if (value.type() != f64) return exchange(value);
  const Value bits = ops::bit_cast(u64, value);
  const Value low = cast(u64, exchange(cast(u32, bits)));
  return ops::bit_cast(f64, low | (cast(u64, exchange(cast(u32, bits >> 32))) << 32));
}

}  // namespace mmagen::kernels
