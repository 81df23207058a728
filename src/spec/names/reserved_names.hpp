#pragma once

#include <string>

namespace mmagen {

/// Whether C, C++, the headers that generated code includes, or its own helpers take `name`.
bool is_reserved(const std::string& name);
/// Whether not even a struct's field may have it: a keyword, a macro, or the type of other fields.
bool is_reserved_for_fields(const std::string& name);

}  // namespace mmagen
