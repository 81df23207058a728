#include "harness/run.hpp"

#include "harness/data/instruction_memory.hpp"

namespace mmagen {
namespace {

Operands block_of(const Resolution& resolution, const UserArrays& arrays, int block) {
  const int blocks = resolution.instruction().form.blocks;
  Operands operands = blank_operands(resolution.instruction(), resolution.spec.layout_d);
  for (const auto& [role, array] : arrays) {
    Matrix& matrix = operands.at(role);
    ArrayShape shape{matrix.rows(), matrix.cols()};
    if (blocks > 1) shape.insert(shape.begin(), blocks);
    array.require_shape(shape, formatted("{}{}", blocks > 1 ? "blocks x " : "", axes_of(role)));
    array.copy_to(matrix, block);
  }
  return operands;
}

PreparedRun prepare_instruction(const Resolution& resolution, const UserArrays& arrays) {
  const Form& form = resolution.instruction().form;
  InstructionMemory memory;
  for (int block = 0; block < form.blocks; ++block) {
    Operands operands = block_of(resolution, arrays, block);
    try {
      append_block(memory, form, std::move(operands));
    } catch (const Error& error) {
      fail(error.status(), "{}: {}", arrays.at(Role::a).name(), error.what());
    }
  }
  return {{form.m, form.n, form.k},
          [form, layout_d = resolution.spec.layout_d, memory = std::move(memory)](
              const ir::Module& module, Device& device) {
            return run_products(form, layout_d, module, memory, device);
          }};
}

}  // namespace

std::string_view axes_of(Role role) {
  switch (role) {
    case Role::a: return "M x K";
    case Role::b: return "K x N";
    case Role::scale_a: return "M x K blocks";
    case Role::scale_b: return "K blocks x N";
    default: return "M x N";
  }
}

Need need_for(const Resolution& resolution, Role role) {
  if (role == Role::a || role == Role::b) return Need::required;
  const bool is_gemm = resolution.spec.op == Op::gemm;
  const GemmOptions& gemm = resolution.spec.gemm;
  if (role == Role::c) return is_gemm && !gemm.epilogue.beta ? Need::unused : Need::optional;
  const std::optional<Scaling>& scaling = role == Role::scale_a ? gemm.scale_a : gemm.scale_b;
  const bool has =
      is_gemm ? scaling.has_value() : resolution.instruction().operand(role) != nullptr;
  return has ? Need::required : Need::unused;
}

PreparedRun prepare_run(const Resolution& resolution, const RunInputs& inputs) {
  return resolution.spec.op == Op::gemm ? prepare_gemm(resolution.spec, inputs)
                                        : prepare_instruction(resolution, inputs.arrays);
}

}  // namespace mmagen
