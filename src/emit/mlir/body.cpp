#include "emit/mlir/body.hpp"

#include "support/error.hpp"

namespace mmagen::mlir {

Value constant(std::int64_t number, const std::string& type, const std::string& name) {
  return {name.empty() ? formatted("%{}_{}", type, number) : "%" + name, type, number};
}

std::string attribute_of(const Value& constant) {
  const std::int64_t number = present(constant.constant);
  if (constant.type == "i1") return number != 0 ? "true" : "false";
  constexpr std::int64_t largest_decimal = 255;
  return number > largest_decimal ? formatted("{:#x} : {}", number, constant.type)
                                  : formatted("{} : {}", number, constant.type);
}

std::string types_of(const Values& values) { return join(texts(values, &Value::type), ", "); }

std::string dictionary(std::vector<std::string> attributes) {
  std::erase(attributes, "");
  return attributes.empty() ? "" : formatted(" {{{}}}", join(attributes, ", "));
}

std::string Body::use(const Values& values) {
  for (const Value& value : values) {
    if (!value.constant || contains(constants_, value)) continue;
    constants_.push_back(value);
    add(formatted("{} = llvm.mlir.constant({}) : {}", value.name, attribute_of(value), value.type));
  }
  return join(texts(values, &Value::name), ", ");
}

std::string Body::struct_of(const Values& registers) {
  const std::string& type = registers.front().type;
  std::string alias =
      formatted("!{}x{}", type.starts_with("vector") ? "f16x2" : type, registers.size());
  globals_.aliases[alias] = formatted("!llvm.struct<({})>", types_of(registers));
  return alias;
}

void Body::add(const std::string& line) {
  text_ += formatted("    {}\n", replace_all(line, "\n", "\n        "));
}

Value Body::define(const std::string& name, const std::string& type, const std::string& operation) {
  add(formatted("%{} = {}", name, operation));
  return {"%" + name, type};
}

Values Body::members(const Value& whole, const Values& registers) {
  Values each;
  for (std::size_t i = 0; i < registers.size(); ++i) {
    each.push_back(define(formatted("{}{}", whole.name.substr(1), i), registers[i].type,
                          formatted("llvm.extractvalue {}[{}] : {}", whole.name, i, whole.type)));
  }
  return each;
}

}  // namespace mmagen::mlir
