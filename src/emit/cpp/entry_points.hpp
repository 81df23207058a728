// A launcher's C interface, over the modules of a spec. All of it is both C and C++.
#pragma once

#include <string>
#include <vector>

#include "emit/cpp/code/writer.hpp"
#include "ir/contents.hpp"

namespace mmagen::cpp {

/// A module whose host code has been printed.
struct Choice {
  const ir::Module* module = nullptr;
  std::string prefix;     ///< Before the names of its functions.
  std::string condition;  ///< True if the current device runs it.
};

/// The host functions that users call.
std::vector<ir::FunctionRef> entries_of(const ir::Module& module);
/// Those that have kernels, in the order in which a launcher tries them.
std::vector<const ir::Module*> best_first(const std::vector<ir::Module>& modules);
/// Its kernels and entry points, and what they need.
ir::Contents contents_of_gemm(const ir::Module& module);
bool has_operation(const ir::Contents& contents, ir::Meaning meaning);
/// Without the statuses, which `print_statuses` gives to all modules.
std::vector<ir::VariableRef> own_constants(const ir::Contents& contents);
/// The type of the `args` that a host function takes; empty if it takes none.
std::string arguments_type_for(const ir::Module& module, const ir::Function& function);

/// `modules` are a spec's.
void print_decls(Writer& out, const std::vector<ir::Module>& modules);
void print_statuses(Writer& out);
/// Each calls the first of `choices` whose condition holds, else the last; a size is the largest of
/// all. `scope` comes before the statuses' names.
void print_entry_points(Writer& out, const std::vector<ir::Module>& modules,
                        const std::vector<Choice>& choices, std::string_view scope);
void print_error_function(Writer& out, const std::string& name);

}  // namespace mmagen::cpp
