#pragma once

#include <string>

namespace mmagen {

std::string version();
/// The sentence at the top of every generated file.
std::string generated_notice();

}  // namespace mmagen
