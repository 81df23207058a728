// Always an intrinsic or a builtin: inline asm would hide the instruction from LLVM's hazard pass.
#include "catalog/amd/layouts.hpp"
#include "catalog/amd/wmma.hpp"
#include "ir/meaning.hpp"
#include "ir/ops/amd_arguments.hpp"
#include "ir/ops/matrix.hpp"

namespace mmagen::ir::ops {
namespace {

constexpr const char* summary = "D = A B + C. Every lane of the wave must call it.";

FunctionRef intrinsic_call(std::string name, const Instruction& instruction,
                           const Fragments& fragments) {
  const Intrinsic intrinsic = amd_intrinsic(instruction);
  std::vector<Variable> parameters = mma_parameters(fragments);
  for (const IntrinsicArgument& argument : intrinsic.arguments) {
    const bool is_modifier = !argument.parameter.empty() && !value_named<Role>(argument.parameter);
    if (is_modifier) parameters.push_back(immediate(argument.parameter));
  }
  return operation(std::move(name), summary, Scalar::none, parameters,
                   {.meaning = Meaning::mma,
                    .effects = Effects::warp_wide,
                    .intrinsic = intrinsic,
                    .instruction = std::make_shared<Instruction>(instruction)});
}

/// RDNA4's sparse intrinsics have no selector: LLVM makes one from a shift of the indices.
FunctionRef with_shifted_indices(const Instruction& instruction, const Fragments& fragments) {
  const int shift = instruction.form.selector * 32 / amd::index_sets(instruction.form);
  Instruction first_set = instruction;
  first_set.form.selector = 0;
  amd::describe_rdna4(first_set);

  Builder b({.name = "mma", .summary = summary});
  std::vector<Value> arguments;
  for (const Variable& parameter : mma_parameters(fragments))
    arguments.push_back(b.parameter(parameter));
  const Value selected =
      b.declare(fragment_of("selected", fragments.at(Role::metadata), Storage::variable));
  b.assign(selected[0], arguments.back()[0] >> shift);
  arguments.back() = selected;
  b.run(intrinsic_call("mma_with_first_set", first_set, fragments), arguments);
  return b.finish();
}

}  // namespace

FunctionRef amd_mma(const Instruction& instruction, const Fragments& fragments) {
  const Form& form = instruction.form;
  if (form.family == Family::wmma && form.selector != 0)
    return with_shifted_indices(instruction, fragments);
  return intrinsic_call("mma", instruction, fragments);
}

}  // namespace mmagen::ir::ops
