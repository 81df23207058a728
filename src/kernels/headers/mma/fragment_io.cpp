#include "kernels/headers/mma/fragment_io.hpp"

#include <numeric>

#include "ir/ops/thread.hpp"
#include "kernels/fragment_types.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

/// What loads and stores share: their parameters, and where each slot lies in memory.
struct Transfer {
  Transfer(const Instruction& instruction, const FragmentRef& fragment_type, Order memory_order,
           Function header, Storage access)
      : b(std::move(header)),
        type(*fragment_type),
        operand(type.operand),
        order(memory_order),
        fragment(b.parameter(fragment_of("fragment", fragment_type, access))),
        memory(b.parameter("memory", (access == Storage::output ? pointer_to_const : pointer_to)(
                                         storage_for(operand.type)))),
        stride(b.parameter("stride", Scalar::i64)),
        lane(b.let("lane", ops::lane_id(instruction.target->vendor(), operand.layout.lanes()))) {}

  /// In elements, or in units of `unit` columns. The blocks of a multi-block product are stacked.
  Value index_of(const Value& slot, int unit = 1) {
    // Slots past the matrix's edge, which tensor memory has, get copies like any unused slot.
    const auto coordinate = [&](const char* name, int extent, int size) {
      const Value place = map_of(type, name, slot, lane);
      return b.let(name, extent > size ? place % size : place);
    };
    const Value row = coordinate("row", operand.layout.extent().row, operand.rows);
    const Value col = coordinate("col", operand.layout.extent().col, operand.cols);
    const bool by_rows = order == Order::row;
    const Value block = operand.layout.extent().block == 1 ? 0 : map_of(type, "block", slot, lane);
    const Value line = block * (by_rows ? operand.rows : operand.cols) + (by_rows ? row : col);
    return line * stride + (by_rows ? col : row) / unit;
  }

  void clear() {
    b.unrolled("i", operand.registers(), [&](const Value& i) { b.assign(fragment[i], 0); });
  }

  /// ORs `bits` into the cleared registers, as field number `place` of those `width` bits wide.
  void deposit(const Value& bits, const Value& place, int width, int offset = 0) {
    const Value word = fragment[place / (32 / width)];
    b.assign(word, word | (cast(Scalar::u32, bits) << (place % (32 / width) * width + offset)));
  }

  Builder b;
  const Fragment& type;
  const Operand& operand;
  Order order;
  Value fragment;
  Value memory;
  Value stride;
  Value lane;
};

std::string summary_of(std::string_view verb, const Operand& operand, Order order) {
  const int count = operand.layout.extent().block;
  return formatted("{} {} {} x {} {}-major {} of {}{}.", verb,
                   count == 1 ? "a" : std::to_string(count), operand.rows, operand.cols,
                   order == Order::row ? "row" : "column", count == 1 ? "matrix" : "matrices",
                   operand.type, count == 1 ? "" : ", one after the other");
}

void load_whole_elements(Transfer& t) {
  const bool one_in_each = t.operand.slot_bits >= 32;
  if (!one_in_each) t.clear();
  t.b.unrolled("slot", t.operand.layout.slots(), [&](const Value& slot) {
    const Value element = t.memory[t.index_of(slot)];
    if (one_in_each) {
      t.b.assign(t.fragment[slot], element);
    } else {
      t.deposit(element, slot, t.operand.slot_bits);
    }
  });
}

/// In runs of slots that are adjacent in memory and fill whole bytes.
void load_packed_elements(Transfer& t) {
  const int bits = bits_of(t.operand.type);
  const int run_slots = 8 / std::gcd(bits, 8);
  const int run_bytes = run_slots * bits / 8;
  Builder& b = t.b;
  t.clear();
  b.unrolled("run", t.operand.layout.slots() / run_slots, [&](const Value& run) {
    const Value first = b.let("first_byte", t.index_of(run * run_slots) / run_slots * run_bytes);
    if (t.operand.slot_bits == bits) {
      b.unrolled("i", run_bytes,
                 [&](const Value& i) { t.deposit(t.memory[first + i], run * run_bytes + i, 8); });
      return;
    }
    Value packed = 0;
    for (int i = 0; i < run_bytes; ++i) packed = packed | (t.memory[first + i] << (8 * i));
    packed = b.let("packed", packed);
    b.unrolled("i", run_slots, [&](const Value& i) {
      t.deposit((packed >> (i * bits)) & ((1 << bits) - 1), run * run_slots + i,
                t.operand.slot_bits, t.operand.bit_offset);
    });
  });
}

}  // namespace

FunctionRef load_fragment(const Instruction& instruction, const FragmentRef& type, Order order) {
  Transfer t(instruction, type, order,
             {.name = "load", .summary = summary_of("Loads", type->operand, order)},
             Storage::output);
  (bits_of(t.operand.type) < 8 ? load_packed_elements : load_whole_elements)(t);
  return t.b.finish();
}

FunctionRef load_metadata(const Instruction& instruction, const FragmentRef& type) {
  const SparseGroup group = group_of(instruction.form.sparsity);
  const std::string summary =
      formatted("Packs {} rows of {} indices, a byte each, as `compress` writes them.",
                instruction.form.m, stored_k(instruction.form) / group.unit_size);
  Transfer t(instruction, type, Order::row, {.name = "load", .summary = summary}, Storage::output);
  t.clear();
  t.b.unrolled("slot", t.operand.layout.slots(), [&](const Value& slot) {
    Value index = t.memory[t.index_of(slot, group.unit_size)];
    if (group.units == 2) {
      t.b.note("A 32-bit element is placed as its two halves.");
      index =
          select(index == 0, hexadecimal(Scalar::u32, 0b0100), hexadecimal(Scalar::u32, 0b1110));
    }
    t.deposit(index, slot, t.operand.slot_bits);
  });
  return t.b.finish();
}

FunctionRef store_fragment(const Instruction& instruction, const FragmentRef& type, Order order) {
  Transfer t(instruction, type, order,
             {.name = "store", .summary = summary_of("Stores", type->operand, order)},
             Storage::value);
  const int per_register = t.operand.register_bits() / t.operand.slot_bits;
  // Unused slots are either the other half of each register, as opsel says, or the last ones.
  const std::vector<Digit>& digits = t.operand.layout.slot;
  int used = 1;
  for (const Digit& digit : digits) used *= digit.only ? 1 : digit.radix;
  const bool halves = !digits.empty() && digits.front().only;
  const Value opsel = halves ? t.b.parameter(immediate("opsel")) : Value();
  t.b.unrolled(halves ? "i" : "slot", used, [&](const Value& i) {
    const Value slot = halves ? t.b.let("slot", i * 2 + opsel) : i;
    const Value word = t.fragment[slot / per_register];
    const Value element =
        per_register == 1 ? word : word >> (slot % per_register * t.operand.slot_bits);
    t.b.assign(t.memory[t.index_of(slot)], cast(storage_for(t.operand.type), element));
  });
  return t.b.finish();
}

}  // namespace mmagen::kernels
