// Functions and constants as C++.
#pragma once

#include <functional>
#include <string>

#include "emit/cpp/code/writer.hpp"
#include "ir/ir.hpp"

namespace mmagen::cpp {

/// A header builds under any compiler and takes pointers of any type; a GEMM is plain CUDA.
struct Dialect {
  bool portable = false;
  bool on_demand = false;      ///< Device functions are templates, which cost little until called.
  std::string arguments_type;  ///< Of the `args` that a launcher's own functions take.
  bool c_linkage = true;       ///< Of kernels. Without it, namespaces may repeat their names.
  std::string within;          ///< The kernel namespace that the function is printed in, if any.
};

/// `qualifiers` replace the usual ones for the function's side.
std::string function_head(const ir::Function& function, const Dialect& dialect,
                          std::string_view qualifiers = "");
void print_function(Writer& out, const ir::Function& whole, const Dialect& dialect);
/// The same declaration, with `body` for a body. `print_attributes` may add lines before it.
void print_stand_in(Writer& out, const ir::Function& function, const Dialect& dialect,
                    std::string_view body, const std::function<void()>& print_attributes = {});
void print_constants(Writer& out, const std::vector<ir::VariableRef>& constants,
                     const std::string& within = "");

}  // namespace mmagen::cpp
