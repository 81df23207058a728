#include "harness/verify/instruction.hpp"

#include "harness/verify/instruction_case.hpp"

namespace mmagen {

std::string holder_of(const Operand& d, const Position& place) {
  for (int lane = 0; lane < d.layout.lanes() && !d.opaque; ++lane) {
    for (int slot = 0; slot < d.layout.slots(); ++slot) {
      if (d.layout.at(lane, slot) != place) continue;
      return formatted(" (lane {}, register {})", lane, slot * d.slot_bits / d.register_bits());
    }
  }
  return "";
}

std::string verify_instruction(const Resolution& resolution, const ir::Module& module,
                               Device& device) {
  const Instruction& instruction = resolution.instruction();
  const Form& form = instruction.form;
  Random random(1);
  const InstructionCase data = make_case(instruction, resolution.spec.layout_d, random);
  const std::vector<Matrix> results =
      run_products(form, resolution.spec.layout_d, module, data.memory, device);
  for (int block = 0; block < form.blocks; ++block) {
    const Matrix& expected = data.expected[static_cast<std::size_t>(block)];
    const Matrix& d = results[static_cast<std::size_t>(block)];
    for (int i = 0; i < form.m * form.n; ++i) {
      const Position place{i / form.n, i % form.n, block};
      if (d.at(place.row, place.col) == expected.at(place.row, place.col)) continue;
      fail(Exit::wrong_result, "D[{}][{}]{} is {}, but should be {}", place.row, place.col,
           holder_of(instruction.d, place), d.at(place.row, place.col),
           expected.at(place.row, place.col));
    }
  }
  return formatted("{} elements exact on integers", form.blocks * form.m * form.n);
}

}  // namespace mmagen
