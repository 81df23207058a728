#include "catalog/instruction.hpp"

#include "support/arithmetic.hpp"

namespace mmagen {

int Operand::registers() const { return ceil_div(layout.slots() * slot_bits, register_bits()); }

Operand in_registers(Element type, const Layout& layout, int slot_bits, int bit_offset) {
  return {.type = type,
          .rows = layout.extent().row,
          .cols = layout.extent().col,
          .layout = layout.simplified(),
          .slot_bits = slot_bits == 0 ? bits_of(type) : slot_bits,
          .bit_offset = bit_offset};
}

Operand in_shared(Element type, int rows, int cols, Order order, Swizzle swizzle) {
  const bool by_rows = order == Order::row;
  return {.type = type,
          .rows = rows,
          .cols = cols,
          .place = Place::shared,
          .tile = {by_rows ? rows : cols, (by_rows ? cols : rows) * bits_of(type) / 8, swizzle}};
}

const Operand* Instruction::operand(Role role) const {
  const auto if_any = [](const std::optional<Operand>& each) { return each ? &*each : nullptr; };
  switch (role) {
    case Role::a: return &a;
    case Role::b: return &b;
    case Role::c: return &c;
    case Role::d: return &d;
    case Role::metadata: return if_any(metadata);
    case Role::scale_a: return if_any(scale_a);
    case Role::scale_b: return if_any(scale_b);
  }
  return nullptr;
}

}  // namespace mmagen
