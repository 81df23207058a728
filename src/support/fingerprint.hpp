#pragma once

#include <string>
#include <string_view>

namespace mmagen {

/// Eight hexadecimal digits that tell texts apart, and are the same on every machine.
std::string fingerprint_of(std::string_view text);

}  // namespace mmagen
