#include "kernels/headers/mma/mma_module.hpp"

#include "ir/ops/thread.hpp"
#include "kernels/compressor.hpp"
#include "kernels/fragment_types.hpp"
#include "kernels/headers/mma/fragment_io.hpp"
#include "kernels/headers/mma/fragment_transfer.hpp"
#include "kernels/headers/mma/instruction_api.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

FunctionRef transfer_for(const Instruction& instruction, Role role, const FragmentRef& type,
                         Order order) {
  if (type->operand.opaque) return ops::wmma_transfer(instruction, role, type, order);
  if (role == Role::metadata) return load_metadata(instruction, type);
  return (role == Role::d ? store_fragment : load_fragment)(instruction, type, order);
}

InstructionApi api_for(const Instruction& instruction, Order layout_d) {
  const Form& form = instruction.form;
  InstructionApi api{.types = fragment_types(instruction)};
  for (const auto& [role, type] : api.types) {
    const Order order = api.orders[role] = order_in_memory(form, role, layout_d);
    if (type->operand.place == Place::shared) continue;
    (role == Role::d ? api.store : api.loads[role]) = transfer_for(instruction, role, type, order);
    if (is_matrix(role) && lies_as_in_memory(type->operand)) {
      api.extras.push_back(Transfers{*instruction.target, type, order}.aligned(
          role == Role::d ? Direction::store : Direction::load));
    }
  }
  if (is_sparse(form)) api.extras.push_back(compressor(form.a, form.sparsity));
  if (form.family == Family::wgmma) {
    add_wgmma(instruction, api);
  } else {
    api.mma = (instruction.target->vendor() == Vendor::amd ? ops::amd_mma : ops::nvidia_mma)(
        instruction, api.types);
  }
  return api;
}

}  // namespace

FunctionRef probe_kernel(const std::string& name, const Instruction& instruction,
                         const InstructionApi& api) {
  Builder b({.name = name + "_kernel",
             .summary = "One product of packed matrices.",
             .side = Side::kernel,
             .launch = {.threads = instruction.threads()}});
  std::map<Role, Value> memory;
  std::map<Role, Value> fragments;
  bool shares = false;
  for (const auto& [role, type] : api.types) {
    const Operand& operand = type->operand;
    const bool shared = operand.place == Place::shared;
    const std::string role_name(name_of(role));
    memory[role] =
        b.parameter(role_name + "_memory",
                    (role == Role::d ? pointer_to : pointer_to_const)(storage_for(operand.type)));
    fragments[role] =
        b.declare(fragment_of(role_name, type, shared ? Storage::shared : Storage::variable));
    shares |= shared;
  }
  const auto transfer = [&](const FunctionRef& function, Role role) {
    b.run(function, {fragments.at(role), memory.at(role),
                     packed_stride(instruction, role, api.orders.at(role))});
  };
  std::vector<Value> arguments{fragments.at(Role::d)};
  for (const auto& [role, load] : api.loads) {
    transfer(load, role);
    arguments.push_back(fragments.at(role));
  }
  if (shares) b.run(ops::sync_block(Vendor::nvidia));
  b.run(api.mma, arguments);
  transfer(api.store, Role::d);
  return b.finish();
}

Order order_in_memory(const Form& form, Role role, Order layout_d) {
  switch (role) {
    case Role::a: return form.layout_a;
    case Role::b: return form.layout_b;
    case Role::c:
    case Role::d: return layout_d;
    case Role::scale_b: return Order::col;
    default: return Order::row;
  }
}

int packed_stride(const Instruction& instruction, Role role, Order order) {
  const Form& form = instruction.form;
  if (role == Role::metadata) return stored_k(form) / group_of(form.sparsity).unit_size;
  const Operand& operand = *instruction.operand(role);
  return order == Order::row ? operand.cols : operand.rows;
}

Module module_with_types(const std::string& module_name, const Instruction& instruction,
                         const ops::Fragments& types) {
  const Form& form = instruction.form;
  Module module{.name = module_name,
                .summary = instruction.mnemonic,
                .target = instruction.target,
                .min_ptx = instruction.min_ptx,
                .wave = form.wave};
  if (!instruction.emulation.empty())
    module.summary += formatted("\nEmulated: it {}.", instruction.emulation);
  for (const auto& [name, value] : {std::pair{"m", form.m},
                                    {"n", form.n},
                                    {"k", form.k},
                                    {"blocks", form.blocks},
                                    {"threads", instruction.threads()}}) {
    module.constants.push_back(constant(name, value).as<Read>()->variable);
  }
  for (const auto& [role, type] : types)
    module.fragments.emplace_back(type_name(role, type->operand), type);
  return module;
}

Module mma_module(const Spec& spec, const Instruction& instruction) {
  if (instruction.form.family == Family::tcgen05)
    return tcgen05_module(spec.name, instruction, spec.layout_d);
  const InstructionApi api = api_for(instruction, spec.layout_d);
  Module module = module_with_types(spec.name, instruction, api.types);
  module.functions = api.extras;
  for (const auto& [role, load] : api.loads) module.functions.push_back(load);
  module.functions.insert(module.functions.end(), {api.mma, api.store});
  module.functions.insert(module.functions.end(), api.steps.begin(), api.steps.end());
  module.kernels = {probe_kernel(spec.name, instruction, api)};
  return module;
}

Module stand_in_mma_module(const Spec& spec) {
  Form form = completed(spec.request, plain_form);
  form.family = Family::mma;
  const auto operand = [](Element type) {
    return in_registers(type, {{copies(32)}, {copies(std::max(1, 32 / bits_of(type)))}});
  };
  Instruction instruction{.form = form,
                          .target = find_target("sm_80"),
                          .a = operand(form.a),
                          .b = operand(form.b),
                          .c = operand(form.c),
                          .d = operand(form.d)};
  if (is_sparse(form)) instruction.metadata = operand(Element::u8);
  if (is_scaled(form))
    instruction.scale_a = instruction.scale_b = operand(element_of(form.scale_a));
  return mma_module(spec, instruction);
}

}  // namespace mmagen::kernels
