#include "harness/verify/instruction_case.hpp"

#include "support/text.hpp"

namespace mmagen {
namespace {

/// Every value of a narrow integer type. For the others, few enough that every sum is exact.
std::vector<double> values_for(Element type) {
  if (is_scale_format(type)) return {1, 2, 4};
  if (!is_integer(type) || type == Element::s32) return {-2, -1, 0, 1, 2};
  std::vector<double> values(std::size_t{1} << bits_of(type));
  for (std::size_t code = 0; code < values.size(); ++code) values[code] = decode(type, code);
  return values;
}

void add_block(InstructionCase& result, const Instruction& instruction, Order layout_d,
               Random& random) {
  const Form& form = instruction.form;
  Operands operands = blank_operands(instruction, layout_d);
  for (auto& [role, matrix] : operands) random.fill(matrix, values_for(matrix.type()));
  if (is_sparse(form)) prune(operands.at(Role::a), form.sparsity, random);

  Matrix& d = result.expected.emplace_back(form.d, form.m, form.n, layout_d);
  for (int row = 0; row < form.m; ++row) {
    for (int col = 0; col < form.n; ++col)
      d.set(row, col, element_of_product(form, operands, row, col));
  }
  append_block(result.memory, form, std::move(operands));
}

}  // namespace

void prune(Matrix& matrix, Sparsity pattern, Random& random, Role role) {
  const SparseGroup group = group_of(pattern);
  const auto [lines, depth] = role == Role::a ? std::pair{matrix.rows(), matrix.cols()}
                                              : std::pair{matrix.cols(), matrix.rows()};
  for (std::int64_t line = 0; line < lines; ++line) {
    for (std::int64_t first = 0; first < depth; first += group.elements()) {
      const std::int64_t one = random.between(0, group.units - 1);
      const std::int64_t other =
          group.kept() == 1 ? one : (one + random.between(1, group.units - 1)) % group.units;
      for (std::int64_t k = first; k < std::min(depth, first + group.elements()); ++k) {
        if (is_one_of((k - first) / group.unit_size, {one, other})) continue;
        const double zero = (line + k) % 3 == 0 ? -0.0 : 0.0;
        role == Role::a ? matrix.set(line, k, zero) : matrix.set(k, line, zero);
      }
    }
  }
}

double element_of_product(const Form& form, const Operands& in, int row, int col) {
  const Matrix& a = in.at(Role::a);
  const Matrix& b = in.at(Role::b);
  double sum = in.at(Role::c).at(row, col);
  for (int k = 0; k < form.k; ++k) {
    double term = form.bit_op == BitOp::bit_xor ? std::abs(a.at(row, k) - b.at(k, col))
                                                : a.at(row, k) * b.at(k, col);
    if (is_scaled(form)) {
      term *= in.at(Role::scale_a).at(row, k / form.scale_block) *
              in.at(Role::scale_b).at(k / form.scale_block, col);
    }
    sum += term;
  }
  return sum;
}

InstructionCase make_case(const Instruction& instruction, Order layout_d, Random& random) {
  InstructionCase result;
  for (int block = 0; block < instruction.form.blocks; ++block)
    add_block(result, instruction, layout_d, random);
  return result;
}

}  // namespace mmagen
