// One text for several compiler passes, in which what they share stands once.
#pragma once

#include <string>
#include <vector>

namespace mmagen::cpp {

/// A text that the preprocessor turns into `versions[i]` when only `macros[i]` is defined.
std::string merged(const std::vector<std::string>& versions,
                   const std::vector<std::string>& macros);

}  // namespace mmagen::cpp
