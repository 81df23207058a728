#include "emit/cpp/entry_points.hpp"

#include "emit/cpp/code/expression.hpp"
#include "emit/cpp/guard.hpp"
#include "emit/cpp/header/include_guard.hpp"
#include "emit/cpp/templates.hpp"
#include "ir/value.hpp"
#include "support/error.hpp"
#include "support/fingerprint.hpp"

namespace mmagen::cpp {
namespace {

using namespace ir;
using Modules = std::vector<Module>;

/// What users call, whichever module answers.
struct EntryPoint {
  std::size_t index = 0;  ///< Among the entries of each module.
  std::string name;
  FunctionRef model;
  bool takes_args = false;

  [[nodiscard]] bool is_size() const { return model->result == Scalar::u64; }
};

std::vector<EntryPoint> entry_points_of(const Modules& modules) {
  const Module& first = modules.front();
  std::vector<EntryPoint> points;
  for (const FunctionRef& entry : entries_of(first)) {
    const bool is_launch = points.empty();
    points.push_back({points.size(),
                      is_launch ? first.name : formatted("{}_{}", first.name, entry->name), entry,
                      entry == present(first.launcher).launch ||
                          entry == present(first.launcher).workspace_bytes});
  }
  for (const Module& module : modules) {
    const std::vector<FunctionRef> entries = entries_of(module);
    ensure(texts(entries, &Function::name) == texts(entries_of(first), &Function::name),
           "the targets of {} have different entry points", first.name);
    for (EntryPoint& point : points) point.takes_args |= reads_fields(*entries[point.index]);
  }
  return points;
}

std::string head_of(const EntryPoint& point, const std::string& spec) {
  std::vector<std::string> parameters = texts(point.model->parameters, [](const VariableRef& each) {
    return formatted("{} {}", type_text(each->type), each->name);
  });
  if (point.takes_args)
    parameters.insert(parameters.begin(), formatted("const {}_args* args", spec));
  return formatted("{} {}({})", point.is_size() ? "size_t" : "int", point.name,
                   parameters.empty() ? "void" : join(parameters, ", "));
}

std::string call_of(const EntryPoint& point, const Choice& choice) {
  const FunctionRef callee = entries_of(*choice.module)[point.index];
  std::vector<std::string> arguments = texts(point.model->parameters, &Variable::name);
  if (reads_fields(*callee)) arguments.insert(arguments.begin(), "args");
  return formatted("{}{}({})", choice.prefix, callee->name, join(arguments, ", "));
}

void print_largest(Writer& out, const EntryPoint& point, const std::vector<Choice>& choices) {
  if (choices.size() < 2) {
    out.line(formatted("return {};", choices.empty() ? "0" : call_of(point, choices.front())));
    return;
  }
  out.list("const uint64_t sizes[] = {",
           texts(choices, [&](const Choice& each) { return call_of(point, each); }), ",", "};");
  out.line("uint64_t largest = 0;");
  out.open(formatted("for (int i = 0; i < {}; ++i)", choices.size()));
  out.line("if (sizes[i] > largest) largest = sizes[i];");
  out.close();
  out.line("return largest;");
}

void print_first_that_runs(Writer& out, const EntryPoint& point, const std::vector<Choice>& choices,
                           std::string_view scope) {
  if (choices.empty()) out.line(formatted("return {}status_{};", scope, Status::wrong_device));
  for (const Choice& choice : choices) {
    // The last one checks the arguments even where it cannot run, and then says so itself.
    const std::string test =
        &choice == &choices.back() ? "" : formatted("if ({}) ", choice.condition);
    out.line(formatted("{}return {};", test, call_of(point, choice)));
  }
}

std::string field_text(const VariableRef& field) {
  const std::string code = formatted("  {} {};", type_text(field->type), field->name);
  return field->note.empty() ? code : formatted("{:<18} /* {} */", code, field->note);
}

}  // namespace

std::vector<FunctionRef> entries_of(const Module& module) {
  const Launcher& launcher = present(module.launcher);
  std::vector entries{launcher.launch, launcher.workspace_bytes};
  entries.insert(entries.end(), launcher.others.begin(), launcher.others.end());
  return entries;
}

std::vector<const Module*> best_first(const Modules& modules) {
  std::vector<const Module*> sorted;
  for (const Module& module : modules) {
    if (!module.kernels.empty()) sorted.push_back(&module);
  }
  std::ranges::stable_sort(sorted, {},
                           [](const Module* each) { return precedence(*each->target); });
  return sorted;
}

Contents contents_of_gemm(const Module& module) {
  std::vector<FunctionRef> roots = module.kernels;
  for (const FunctionRef& entry : entries_of(module)) roots.push_back(entry);
  return contents_of(roots, module.constants);
}

bool has_operation(const Contents& contents, Meaning meaning) {
  return std::ranges::any_of(contents.functions, [&](const FunctionRef& function) {
    return function->operation && function->operation->meaning == meaning;
  });
}

std::vector<VariableRef> own_constants(const Contents& contents) {
  std::vector<VariableRef> constants = contents.constants;
  std::erase_if(constants, [](const VariableRef& each) { return is_status(*each); });
  return constants;
}

std::string arguments_type_for(const Module& module, const Function& function) {
  return reads_fields(function) ? module.name + "_args" : "";
}

void print_decls(Writer& out, const Modules& modules) {
  const Module& first = modules.front();
  const std::string fields = join(texts(present(first.launcher).fields, field_text), "\n");
  // What a caller relies on, which neither the targets nor a tuning change.
  std::string contract = first.summary + fields;
  Writer functions(Language::c);
  for (const EntryPoint& point : entry_points_of(modules)) {
    functions.comment(
        point.index > 0
            ? point.model->summary
            : formatted(
                  "Returns 0, or a code for {}_error(). It neither allocates nor synchronises.",
                  first.name));
    functions.line(head_of(point, first.name) + ";");
    contract += head_of(point, first.name);
  }
  out.blank();
  print_guarded(out, {{first.name, fingerprint_of(contract)}}, "DECLS", [&] {
    out.verbatim(substitute(templates::decls, {{"summary", first.summary},
                                               {"args", first.name + "_args"},
                                               {"error", first.name + "_error"},
                                               {"fields", fields},
                                               {"functions", functions.text()}}));
  });
}

void print_statuses(Writer& out) {
  out.list("enum { ",
           texts(all_values<Status>(), [](Status each) { return status(each).variable()->name; }),
           ",", " };");
}

void print_entry_points(Writer& out, const Modules& modules, const std::vector<Choice>& choices,
                        std::string_view scope) {
  for (const EntryPoint& point : entry_points_of(modules)) {
    out.blank();
    out.open(head_of(point, modules.front().name));
    if (point.takes_args) {
      out.line(formatted(
          "if (!args) return {};",
          point.is_size() ? "0" : formatted("{}status_{}", scope, Status::null_argument)));
    }
    if (choices.empty()) {
      for (const VariableRef& unused : point.model->parameters)
        out.line(formatted("(void){};", unused->name));
    }
    if (point.is_size()) {
      print_largest(out, point, choices);
    } else {
      print_first_that_runs(out, point, choices, scope);
    }
    out.close();
  }
}

void print_error_function(Writer& out, const std::string& name) {
  out.blank();
  out.open(formatted("const char* {}_error(int status)", name));
  out.open("switch (status)");
  for (const Status each : all_values<Status>())
    out.line(formatted("case {}: return \"{}\";", static_cast<int>(each), explanation(each)));
  out.line(formatted("default: return \"not a status of {}\";", name));
  out.close();
  out.close();
}

}  // namespace mmagen::cpp
