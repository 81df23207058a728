#pragma once

#include <string_view>

#include "catalog/instruction.hpp"

namespace mmagen {

/// The fields that a mnemonic, a builtin's name or an intrinsic's spells out. What it does not
/// recognise stays open, so it is valid only if an instruction that meets the request also
/// `is_spelled` that way.
Request request_spelled_by(std::string_view mnemonic);

bool is_spelled(const Instruction& instruction, std::string_view mnemonic);

}  // namespace mmagen
