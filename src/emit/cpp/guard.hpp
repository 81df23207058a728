#pragma once

#include <string>

#include "catalog/target.hpp"

namespace mmagen::cpp {

/// A preprocessor condition: true in a device pass that can use code for `target` with this wave
/// size.
std::string guard_for(const Target& target, int wave);

}  // namespace mmagen::cpp
