#include "emit/mlir/convergence.hpp"

#include "ir/ops/amd_arguments.hpp"
#include "support/text.hpp"

namespace mmagen::mlir {
namespace {

char constraint_for(const Value& value) {
  if (value.type == "f64") return 'd';
  return value.type == "f32" ? 'f' : 'r';
}

Value through_empty_asm(const Value& value, char constraint, Body& body) {
  return body.define(
      "held", value.type,
      formatted(R"(llvm.inline_asm has_side_effects "", "={0},0" {1} : ({2}) -> {2})", constraint,
                value.name, value.type));
}

}  // namespace

Value kept_convergent(Product product, const std::function<Value(const Product&, Body&)>& add,
                      Body& body) {
  body.add("// Every lane must run the product together. The empty asm before and after keeps it");
  body.add("// beside a convergent call, which LLVM neither moves into a branch nor copies.");
  Value& input = product.operands.at("a").front();
  input = through_empty_asm(input, constraint_for(input), body);
  body.declare("llvm.func @llvm.sideeffect()");
  body.add("llvm.call @llvm.sideeffect() {convergent} : () -> ()");
  Value d = add(product, body);
  const Value output = body.members(d, {product.operands.at("d").front()}).front();
  body.add(formatted(R"(llvm.inline_asm has_side_effects "", "{}" {} : ({}) -> ())",
                     constraint_for(output), output.name, output.type));
  return d;
}

Value held(const Product& product, const Value& d, Body& body) {
  if (!ir::ops::needs_holding(product.instruction())) return d;
  body.add("// Or llc 22 may move the product into a branch that only some lanes take.");
  return through_empty_asm(d, 'v', body);
}

}  // namespace mmagen::mlir
