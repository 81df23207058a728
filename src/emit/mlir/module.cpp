#include "emit/mlir/module.hpp"

#include "emit/mlir/convergence.hpp"
#include "emit/mlir/ops.hpp"
#include "support/text.hpp"
#include "support/version.hpp"

namespace mmagen::mlir {
namespace {

std::string comment(const std::vector<std::string>& lines, std::string_view indent = "") {
  std::string text;
  for (const std::string& line : lines) text += formatted("{}// {}\n", indent, line);
  return text;
}

/// D, unless it is in tensor memory.
std::optional<Value> add_product(const Product& product, Body& body) {
  const Instruction& instruction = product.instruction();
  if (instruction.target->vendor() == Vendor::amd)
    return held(product, add_rocdl(product, body), body);
  switch (instruction.form.family) {
    case Family::wmma: return add_nvidia_wmma(product, body);
    case Family::wgmma: return add_wgmma(product, body);
    case Family::tcgen05: add_tcgen05(product, body); return std::nullopt;
    default: return add_mma_sync(product, body);
  }
}

/// Eight to a line, and each operand's first register at the start of one.
std::string parameter_list(const Values& arguments) {
  constexpr int per_line = 8;
  std::string text;
  int on_line = 0;
  for (const Value& argument : arguments) {
    const bool follows = find_match(argument.name, "[1-9][0-9]*$") && on_line < per_line;
    on_line = follows ? on_line + 1 : 1;
    text += formatted("{}{}{}: {}", text.empty() ? "" : ",", follows ? " " : "\n      ",
                      argument.name, argument.type);
  }
  return text;
}

std::string function_attributes(const ir::Module& module) {
  if (module.target->vendor() == Vendor::nvidia) return dictionary({"convergent"});
  return dictionary(
      {"convergent", formatted("target_cpu = \"{}\"", *module.target),
       formatted("target_features = #llvm.target_features<[\"+wavefrontsize{}\"]>", module.wave)});
}

std::string function_for(const ir::Module& module, Globals& globals) {
  Body body(globals);
  const Product product = product_of(module, body);
  const std::optional<Value> d = add_product(product, body);
  body.add(d ? formatted("llvm.return {} : {}", d->name, d->type) : "llvm.return");
  return formatted("{}  llvm.func @{}({}){}\n      attributes{} {{\n{}  }}\n",
                   comment(split(module.summary, "\n"), "  "), module.name,
                   parameter_list(product.arguments), d ? " -> " + d->type : "",
                   function_attributes(module), body.text());
}

}  // namespace

std::string source_file(const std::vector<ir::Module>& modules,
                        const std::vector<std::string>& llc_steps) {
  Globals globals;
  std::vector<std::string> functions =
      texts(modules, [&](const ir::Module& module) { return function_for(module, globals); });
  for (const std::string& each : globals.declarations)
    functions.push_back(formatted("  {}\n", each));
  const bool amd = modules.front().target->vendor() == Vendor::amd;
  std::string text =
      comment({generated_notice(), formatted("Translate with: {}mlir-translate --mlir-to-llvmir",
                                             amd ? "" : "mlir-opt --convert-nvvm-to-llvm | ")}) +
      comment(llc_steps) + "\n";
  for (const auto& [name, type] : globals.aliases) text += formatted("{} = {}\n\n", name, type);
  return text + formatted("module attributes {{llvm.target_triple = \"{}\"}} {{\n{}}}\n",
                          amd ? "amdgcn-amd-amdhsa" : "nvptx64-nvidia-cuda", join(functions, "\n"));
}

}  // namespace mmagen::mlir
