// Which lane holds which element, in three notations. Each leaves out the operands that are not in
// registers, and needs an instruction whose maps are not opaque.
#pragma once

#include <string>

#include "catalog/instruction.hpp"

namespace mmagen::picture {

/// A grid for each operand, with the lane and the register of each element.
std::string as_text(const Instruction& instruction);
/// For each operand an array of lanes, each an array of its slots' positions.
std::string as_json(const Instruction& instruction);
/// Each operand twice: coloured by lane, and by register.
std::string as_svg(const Instruction& instruction);

}  // namespace mmagen::picture
