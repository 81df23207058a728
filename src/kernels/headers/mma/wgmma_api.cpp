#include "ir/ops/shared_memory.hpp"
#include "kernels/headers/mma/instruction_api.hpp"
#include "kernels/shared_operand.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {

using namespace ir;

void add_wgmma(const Instruction& instruction, InstructionApi& api) {
  Builder b(
      {.name = "mma",
       .summary =
           "D = A B + C, waiting for the result. All four warps of a warpgroup must call it."});
  std::map<std::string, Value> operands;
  for (const Variable& parameter : ops::mma_parameters(api.types))
    operands[parameter.name] = b.parameter(parameter);

  const auto source_of = [&](Role role, Order along_k) {
    const FragmentRef& type = api.types.at(role);
    const Value& operand = operands.at(std::string(name_of(role)));
    if (type->operand.place != Place::shared) return operand;
    const Order order = api.orders.at(role);
    const FunctionRef offset = tile_offset(formatted("{}_offset", role), type->operand, order);
    const FunctionRef descriptor =
        wgmma_descriptor(formatted("{}_descriptor", role), type->operand.tile, order != along_k);
    api.loads[role] = load_tile(type, offset, order, instruction.threads());
    api.steps.insert(api.steps.end(), {offset, descriptor});
    return call(descriptor, {ops::shared_address(operand)});
  };
  const Value& d = operands.at("d");
  std::vector<Value> arguments{d, source_of(Role::a, Order::row), source_of(Role::b, Order::col),
                               literal(Scalar::boolean, 1)};
  if (instruction.metadata) arguments.push_back(operands.at("metadata"));

  const Variable accumulator = fragment_of("d", api.types.at(Role::d), Storage::variable);
  b.unrolled("i", instruction.d.registers(),
             [&](const Value& i) { b.assign(d[i], operands.at("c")[i]); });
  const auto step = [&](const FunctionRef& function, const std::vector<Value>& passed) {
    b.run(function, passed);
    api.steps.push_back(function);
  };
  step(ops::wgmma_fence({accumulator}), {d});
  step(ops::wgmma(instruction, accumulator, api.types), arguments);
  step(ops::wgmma_commit(), {});
  step(ops::wgmma_wait({accumulator}), {d});
  api.mma = b.finish();
}

}  // namespace mmagen::kernels
