// What must hold for any input. Each function throws where it does not.
#pragma once

#include <string_view>
#include <vector>

#include "plan/resolve.hpp"

namespace mmagen::testing {

/// What the text's specs come to, or for each that a target refuses, what its `nearest` does. Each
/// is what a user would get from the JSON that `check` prints.
std::vector<Resolution> check_spec_file(std::string_view text);
/// A formula is refused with a column inside it, or is written as text that gives the same tree.
void check_formula(std::string_view text);
/// A mnemonic is refused, or gives an instruction that is spelled so.
void check_mnemonic(std::string_view text);
/// A .npy file is refused, or has every element that its shape claims.
void check_npy(std::string_view file);

}  // namespace mmagen::testing
