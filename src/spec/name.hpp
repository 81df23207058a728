// A spec's name goes into generated code as it is, so it must be safe there.
#pragma once

#include <string>
#include <vector>

#include "spec/spec.hpp"

namespace mmagen {

constexpr std::string_view name_pattern = "^[A-Za-z][A-Za-z0-9_]*$";

/// For a spec that gives none.
std::string name_for(const Spec& spec);
/// Refuses a name that is no identifier, or that the generated code could not define.
void check_name(const std::string& name);
/// The global names that the spec's output defines.
std::vector<std::string> symbols_of(const Spec& spec);

}  // namespace mmagen
