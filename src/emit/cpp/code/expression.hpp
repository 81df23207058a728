// Expressions and types as C++.
#pragma once

#include <string>

#include "emit/cpp/code/writer.hpp"
#include "ir/ir.hpp"

namespace mmagen::cpp {

/// Host code can also be printed as C, where a prefix stands for its module's namespace.
struct Spelling {
  Language language = Language::cpp;
  std::string prefix;
  std::string within;  ///< The kernel namespace that the text stands in, if any.

  [[nodiscard]] bool is_c() const { return language == Language::c; }
  /// How the text refers to a name in the type or kernel namespace `owner`, which may be empty.
  [[nodiscard]] std::string qualified(std::string_view owner, std::string_view name) const;
  [[nodiscard]] std::string constant(const ir::Variable& variable) const;
};

std::string type_text(ir::Type type);
std::string expression_text(const ir::Value& value, const Spelling& how = {});
/// Whether a constant names an ir::Status, which all modules share.
bool is_status(const ir::Variable& constant);
/// Element `index` of an array or a fragment.
std::string element_text(const ir::Variable& array, std::string_view index);
/// It prints as a call, which compilers cannot contract with a sum into an fma.
bool is_real_product(const ir::Binary& node);
/// Whether calls to it print as something else, so that it needs no definition.
bool is_printed_in_place(const ir::Function& function);

}  // namespace mmagen::cpp
