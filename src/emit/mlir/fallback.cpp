#include "emit/mlir/fallback.hpp"

#include "support/text.hpp"

namespace mmagen::mlir {

Value without_an_op(const Product& product, const std::string& why, const std::string& name,
                    Body& body) {
  body.add(formatted("// {}.", why));
  const auto& intrinsic = product.operation().intrinsic;
  if (!intrinsic)
    return inline_asm(product, ir::number_operands(*product.function, '$'), name, body);
  const Values arguments = product.intrinsic_arguments();
  const std::string type = product.result_type(body);
  return body.define(name, type,
                     formatted("llvm.call_intrinsic \"{}\"({})\n: ({}) -> {}", intrinsic->name,
                               body.use(arguments), types_of(arguments), type));
}

Value inline_asm(const Product& product, const ir::InlineAsm& code, const std::string& name,
                 Body& body) {
  Values arguments;
  for (const auto* operands : {&code.inputs, &code.outputs}) {
    for (const ir::AsmOperand& each : *operands) {
      if (!each.read) continue;
      arguments.push_back(
          product.operands.at(each.parameter->name).at(static_cast<std::size_t>(each.index)));
    }
  }
  const std::string type = product.result_type(body);
  return body.define(
      name, type,
      formatted("llvm.inline_asm has_side_effects \"{}\",\n\"{}\"\n{}\n: ({}) -> {}",
                join(code.lines, "\\n\\t"), ir::llvm_constraints(code, product.operation().effects),
                body.use(arguments), types_of(arguments), type));
}

}  // namespace mmagen::mlir
