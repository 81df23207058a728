// Always an intrinsic or a builtin: inline asm would hide the instruction from LLVM's hazard pass.
#include "ir/ops/matrix.hpp"

namespace mmagen::ir::ops {
namespace {

Vector vector_of(const Operand& operand) {
  return {operand.type == Element::f16 ? Vector::Lane::f16 : Vector::Lane::f32,
          operand.layout.slots()};
}

}  // namespace

FunctionRef amd_mma(const Instruction& instruction, const Fragments& fragments) {
  const Form& form = instruction.form;
  std::vector<Variable> parameters = mma_parameters(fragments);
  std::vector<IntrinsicArgument> arguments{{"a", vector_of(instruction.a)},
                                           {"b", vector_of(instruction.b)},
                                           {"c", vector_of(instruction.c)}};
  if (is_sparse(form)) {
    arguments.insert(arguments.end(),
                     {{"metadata", Vector{}}, {"", Vector{}}, {"", Vector{}, form.selector}});
  } else if (form.family == Family::mfma) {
    for (const char* name : {"cbsz", "abid", "blgp"}) {
      parameters.push_back(immediate(name));
      arguments.push_back({name, Vector{}});
    }
  }
  return operation("mma", "D = A B + C. Every lane of the wave must call it.", Scalar::none,
                   parameters,
                   {.effects = Effects::warp_wide,
                    .intrinsic = Intrinsic{instruction.intrinsic, instruction.builtin, arguments,
                                           vector_of(instruction.d)},
                    .instruction = std::make_shared<Instruction>(instruction)});
}

}  // namespace mmagen::ir::ops
