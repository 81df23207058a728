// How AMD spells its matrix instructions.
#pragma once

#include <string>

#include "catalog/instruction.hpp"

namespace mmagen::amd {

/// f16, xf32, iu8, fp8_bf8, f8f6f4: the end of a mnemonic.
std::string inputs_name(const Form& form);
/// The result and the shape: f32_16x16x4.
std::string product_name(const Form& form);

/// Sets the mnemonic, the intrinsic and the builtin from one name, such as wmma_f32_16x16x16_f16.
void set_names(Instruction& instruction, const std::string& name);

}  // namespace mmagen::amd
