// Expressions and types as C++.
#pragma once

#include <string>

#include "ir/ir.hpp"

namespace mmagen::cpp {

std::string type_text(ir::Type type);
std::string expression_text(const ir::Value& value);
/// Element `index` of an array or a fragment.
std::string element_text(const ir::Variable& array, std::string_view index);
/// It prints as a call, which compilers cannot contract with a sum into an fma.
bool is_real_product(const ir::Binary& node);
/// Whether calls to it print as something else, so that it needs no definition.
bool is_printed_in_place(const ir::Function& function);

}  // namespace mmagen::cpp
