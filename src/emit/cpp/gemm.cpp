#include "emit/cpp/gemm.hpp"

#include "emit/cpp/expression.hpp"
#include "emit/cpp/function.hpp"
#include "emit/cpp/guard.hpp"
#include "emit/cpp/templates.hpp"
#include "ir/contents.hpp"
#include "ir/value.hpp"
#include "support/error.hpp"

namespace mmagen::cpp {
namespace {

using namespace ir;

std::map<std::string, std::string> symbols_of(const Module& module) {
  std::map<std::string, std::string> symbols{{"name", module.name}};
  for (const char* suffix : {"args", "error", "workspace_bytes", "detail"}) {
    symbols[suffix] = formatted("{}_{}", module.name, suffix);
  }
  return symbols;
}

std::string field_text(const VariableRef& field) {
  const std::string code = formatted("  {} {};", type_text(field->type), field->name);
  return field->note.empty() ? code : formatted("{:<18} /* {} */", code, field->note);
}

void print_device_code(Writer& out, const Module& module, const Contents& contents) {
  const auto print_all = [&](auto wanted) {
    for (const FunctionRef& function : contents.functions) {
      if (wanted(*function)) print_function(out, *function, {});
    }
  };
  print_all([](const Function& each) { return each.side == Side::both; });
  out.blank();
  out.verbatim("#if !defined(__CUDA_ARCH__) || " + guard_for(*module.target, module.wave));
  print_all([](const Function& each) { return each.side == Side::device && each.operation; });
  print_all([](const Function& each) { return each.side == Side::device && !each.operation; });
  print_all([](const Function& each) { return each.side == Side::kernel; });
  out.blank();
  out.verbatim("#else");
  out.comment(
      "For other GPUs. The launcher knows it by its launch bound, and returns an error instead.");
  for (const FunctionRef& kernel : module.kernels) print_stand_in(out, *kernel, {}, "__trap();");
  out.verbatim("#endif");
}

void print_entry_points(Writer& out, const Module& module) {
  auto values = symbols_of(module);

  values["explanations"] =
      join(texts(all_values<Status>(),
                 [](Status status) {
                   return formatted("    case {}: return \"{}\";", static_cast<int>(status),
                                    explanation(status));
                 }),
           "\n");
  out.blank();
  out.verbatim(substitute(templates::entry_points, values));
}

}  // namespace

void print_decls(Writer& out, const Module& module) {
  auto values = symbols_of(module);
  values["guard"] = formatted("MMAGEN_{}_H", module.name);
  values["summary"] = module.summary;
  values["fields"] = join(texts(present(module.launcher).fields, field_text), "\n");
  out.blank();
  out.verbatim(substitute(templates::decls, values));
}

void print_gemm(Writer& out, const Module& module) {
  const Launcher& launcher = present(module.launcher);
  const bool has_kernels = !module.kernels.empty();
  std::vector<FunctionRef> roots = module.kernels;
  roots.insert(roots.end(), {launcher.launch, launcher.workspace_bytes});
  const Contents contents = contents_of(roots, module.constants);
  const auto symbols = symbols_of(module);
  if (has_kernels) {
    out.comment(formatted("Compile {} with: nvcc -gencode arch=compute_{},code={}", module.name,
                          module.target->name.substr(3), *module.target));
    out.blank();
    out.verbatim("#include <cuda.h>\n#include <cuda_runtime.h>");
    out.verbatim(templates::prelude);
  }
  print_decls(out, module);
  out.blank();
  out.line(formatted("namespace {} {{", symbols.at("detail")));
  out.blank();
  std::vector<VariableRef> constants = contents.constants;
  std::erase_if(constants,
                [](const VariableRef& each) { return each->name.starts_with("status_"); });
  print_constants(out, constants);
  out.list("enum { ",
           texts(all_values<Status>(), [](Status each) { return status(each).variable()->name; }),
           ",", " };");
  if (has_kernels) {
    print_device_code(out, module, contents);
    out.blank();
    out.verbatim(templates::cuda_host);
  }
  for (const FunctionRef& function : contents.functions) {
    const bool takes_args = function == launcher.launch || function == launcher.workspace_bytes;
    if (function->side == Side::host)
      print_function(out, *function, {.arguments_type = takes_args ? symbols.at("args") : ""});
  }
  out.blank();
  out.line("}  // namespace " + symbols.at("detail"));
  print_entry_points(out, module);
}

}  // namespace mmagen::cpp
