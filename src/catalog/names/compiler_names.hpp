// Instructions under the names of clang's builtins and LLVM's intrinsics.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalog/instruction.hpp"

namespace mmagen {

/// What a builtin's or an intrinsic's name says of its instruction.
struct CompilerName {
  /// With its qualifiers in any order, and without those that the function takes as arguments.
  std::string mnemonic;
  std::vector<Field> arguments;  ///< The fields of those qualifiers.
  Request request;               ///< What the name says and the mnemonic does not.
};

/// `name` is in lower case. One that is neither a builtin nor an intrinsic is its own mnemonic.
CompilerName read_compiler_name(const std::string& name);

/// Whether the generation or the vector types in the name of an AMD function are the instruction's.
bool fits_amd_suffixes(const Instruction& instruction, std::string_view name);

}  // namespace mmagen
