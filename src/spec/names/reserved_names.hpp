#pragma once

#include <string>

namespace mmagen {

/// Whether C, C++, the headers that generated code includes, or its own helpers take `name`.
bool is_reserved(const std::string& name);

}  // namespace mmagen
