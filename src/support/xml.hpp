#pragma once

#include <string>
#include <string_view>

namespace mmagen {

/// Safe as an element's text or an attribute's value.
std::string xml_escaped(std::string_view text);

}  // namespace mmagen
