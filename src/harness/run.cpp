#include "harness/run.hpp"

#include "harness/gemm_launch.hpp"
#include "harness/instruction_memory.hpp"

namespace mmagen {
namespace {

std::string_view axes_of(Role role) {
  switch (role) {
    case Role::a: return "M x K";
    case Role::b: return "K x N";
    case Role::scale_a: return "M x K blocks";
    case Role::scale_b: return "K blocks x N";
    default: return "M x N";
  }
}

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

/// The spec's fixed sizes, and the files' for its dynamic ones.
GemmShape gemm_shape_of(const Spec& spec, const UserArrays& arrays) {
  for (const Role role : {Role::a, Role::b}) {
    const UserArray& array = arrays.at(role);
    const auto fits = [](std::int64_t size) { return size >= 1 && size <= max_dimension; };
    if (array.shape().size() == 2 && std::ranges::all_of(array.shape(), fits)) continue;
    fail(Exit::refused, "{}: its shape is {}, but must be {}, with sizes from 1 to {}",
         array.name(), excerpt(shape_text(array.shape())), axes_of(role), max_dimension);
  }
  const ArrayShape& a = arrays.at(Role::a).shape();
  const GemmShape shape =
      shape_for(spec, std::nullopt, {a[0], arrays.at(Role::b).shape()[1], a[1]});
  arrays.at(Role::a).require_shape({shape.m, shape.k}, axes_of(Role::a));
  arrays.at(Role::b).require_shape({shape.k, shape.n}, axes_of(Role::b));
  return shape;
}

PreparedRun prepare_gemm(const Spec& spec, const UserArrays& arrays) {
  const GemmShape shape = gemm_shape_of(spec, arrays);
  const Form form = completed(spec.request, plain_form);
  Matrix a = aligned_matrix(form.a, shape.m, shape.k, form.layout_a);
  Matrix b = aligned_matrix(form.b, shape.k, shape.n, form.layout_b);
  arrays.at(Role::a).copy_to(a);
  arrays.at(Role::b).copy_to(b);
  return {shape, [a = std::move(a), b = std::move(b), type = form.d, order = spec.layout_d](
                     const ir::Module& module, Device& device) {
            std::vector<Matrix> d;
            run_gemm(module, a, b, d.emplace_back(aligned_matrix(type, a.rows(), b.cols(), order)),
                     device);
            return d;
          }};
}

}  // namespace

Need need_for(const Resolution& resolution, Role role) {
  if (role == Role::a || role == Role::b) return Need::required;
  if (resolution.spec.op == Op::gemm || resolution.instruction().operand(role) == nullptr)
    return Need::unused;
  return role == Role::c ? Need::optional : Need::required;
}

PreparedRun prepare_run(const Resolution& resolution, const UserArrays& arrays) {
  return resolution.spec.op == Op::gemm ? prepare_gemm(resolution.spec, arrays)
                                        : prepare_instruction(resolution, arrays);
}

}  // namespace mmagen
