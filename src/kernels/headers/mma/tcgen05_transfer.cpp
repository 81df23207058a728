// Operands travel between memory and tensor memory as fragments: thread t carries lane t.
#include <numeric>

#include "catalog/nvidia/tcgen05.hpp"
#include "ir/ops/tcgen05.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/fragment_types.hpp"
#include "kernels/headers/mma/fragment_io.hpp"
#include "kernels/headers/mma/tcgen05.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

constexpr int widest_slice = 16;

Value lane() { return ops::lane_id(Vendor::nvidia, tensor_memory_lanes); }

FunctionRef relabelled(const FunctionRef& original, std::string name, std::string summary) {
  Function function = *original;
  function.name = std::move(name);
  function.summary = std::move(summary);
  return std::make_shared<Function>(std::move(function));
}

/// Gives `access`, a warp's load or store, the 32 lanes that the warp may touch.
FunctionRef in_own_lanes(const FunctionRef& access, std::string name, std::string summary) {
  Builder b({.name = std::move(name), .summary = std::move(summary)});
  const Value fragment = b.parameter(*access->parameters.front());
  const Value address = b.parameter("address", Scalar::u32);
  b.run(access, {fragment, address + ((lane() / 32 * 32) << 16)});
  return b.finish();
}

FunctionRef to_tensor(const FragmentRef& type) {
  return in_own_lanes(ops::tensor_store(type), "to_tensor",
                      "Writes each register to a column, from `address` on. Whole warps call it.");
}

FunctionRef from_tensor(const FragmentRef& type) {
  return in_own_lanes(ops::tensor_load(type), "from_tensor",
                      "Reads a column into each register, from `address` on. Whole warps call it.");
}

std::string slice_text(std::string_view verb) {
  return formatted(
      "{} one slice. For the slice at column c of the accumulator, `memory` is the "
      "matrix's column c.",
      verb);
}

FunctionRef fragment_load(const Instruction& instruction, Role role, const FragmentRef& type,
                          Order order) {
  if (role == Role::metadata) {
    return relabelled(load_metadata(instruction, type), "load",
                      "Packs this thread's lane from indices as `compress` writes them.");
  }
  return relabelled(load_fragment(instruction, type, order), "load",
                    role == Role::c ? slice_text("Loads") : "Loads this thread's lane.");
}

FunctionRef slice_store(const Instruction& instruction, const FragmentRef& type, Order order) {
  const FunctionRef store = store_fragment(instruction, type, order);
  const auto has_idle_lanes = [](const Digit& digit) { return digit.only.has_value(); };
  if (std::ranges::none_of(type->operand.layout.lane, has_idle_lanes))
    return relabelled(store, "store", slice_text("Stores"));
  Builder b({.name = "store", .summary = slice_text("Stores")});
  std::vector<Value> arguments;
  for (const VariableRef& parameter : store->parameters)
    arguments.push_back(b.parameter(*parameter));
  b.when(map_of(*type, "holds", 0, lane()),
         [&] { b.run(relabelled(store, "store_held", ""), arguments); });
  return b.finish();
}

std::string transfer_text(const Instruction& instruction, Role role, Order order) {
  const bool halved = instruction.form.cta_group == 2 && role != Role::scale_b;
  return formatted("A warpgroup copies {}{}, {}-major, {} tensor memory at `address`.",
                   halved ? "its block's half of the rows of " : "", role,
                   order == Order::row ? "row" : "column", role == Role::d ? "from" : "to");
}

}  // namespace

ops::Fragments tcgen05_types(const Instruction& instruction) {
  Instruction sliced = instruction;
  sliced.d.layout.slot = {{std::gcd(instruction.d.registers(), widest_slice), cols(1)}};
  sliced.c = sliced.d;
  return fragment_types(sliced);
}

FunctionRef tensor_transfer(const Instruction& instruction, Role role, const FragmentRef& type,
                            Order order) {
  const bool stores = role == Role::d;
  Builder b({.name = formatted("{}_{}", stores ? "store" : "load", role),
             .summary = transfer_text(instruction, role, order)});
  const Value address = b.parameter("address", Scalar::u32);
  const Value memory = b.parameter(
      "memory", (stores ? pointer_to : pointer_to_const)(storage_for(type->operand.type)));
  const Value stride = b.parameter("stride", Scalar::i64);
  const auto copy_from = [&](const Value& column) {
    const Value fragment = b.declare(fragment_of("fragment", type, Storage::variable));
    const Value part = memory + (order == Order::row ? column : column * stride);
    if (stores) {
      b.run(from_tensor(type), {fragment, address + column});
      b.run(slice_store(instruction, type, order), {fragment, part, stride});
    } else {
      b.run(fragment_load(instruction, role, type, order), {fragment, part, stride});
      b.run(to_tensor(type), {fragment, address + column});
    }
  };
  const int columns = instruction.operand(role)->registers();
  if (const int slice = type->operand.registers(); slice < columns) {
    b.loop("column", {.end = columns, .step = slice}, copy_from);
  } else {
    copy_from(0);
  }
  return b.finish();
}

}  // namespace mmagen::kernels
