#include "ir/inline_asm.hpp"

#include <map>

#include "support/error.hpp"

namespace mmagen::ir {
namespace {

const char* constraint_for(Type type) {
  if (type.is_pointer()) return "l";
  switch (type.scalar) {
    case Scalar::u16: return "h";
    case Scalar::i64:
    case Scalar::u64:
    case Scalar::tensor_map: return "l";  // A tensor map is passed by its address.
    case Scalar::f32: return "f";
    case Scalar::f64: return "d";
    default: return "r";
  }
}

const char* constraint_for(const Variable& parameter) {
  return parameter.storage == Storage::immediate ? "n" : constraint_for(parameter.type);
}

}  // namespace

InlineAsm number_operands(const Function& function, char marker) {
  InlineAsm result;
  std::map<std::string, std::string> numbers;
  const auto next = [&] {
    return formatted("{}{}", marker, result.outputs.size() + result.inputs.size());
  };
  if (function.result != Scalar::none) {
    numbers["result"] = next();
    result.outputs.push_back({nullptr, 0, function.result, constraint_for(function.result), false});
  }
  const std::vector<std::string>& given = present(function.operation).constraints;
  for (const bool written : {true, false}) {
    for (std::size_t number = 0; number < function.parameters.size(); ++number) {
      const VariableRef& parameter = function.parameters[number];
      if (parameter->is_written() != written) continue;
      const std::string constraint = given.empty() ? constraint_for(*parameter) : given[number];
      const bool is_vector = !given.empty() && parameter->count > 1;
      std::vector<std::string> each;
      for (int i = 0; i < (is_vector ? 1 : std::max(parameter->count, 1)); ++i) {
        each.push_back(next());
        (written ? result.outputs : result.inputs)
            .push_back({parameter.get(), i, parameter->type, constraint,
                        parameter->storage != Storage::output, is_vector});
      }
      numbers[parameter->name] = join(each, ", ");
    }
  }
  for (const std::string& line : present(function.operation).assembly) {
    const std::string escaped = marker == '%' ? replace_all(line, "%", "%%") : line;
    result.lines.push_back(substitute(escaped, numbers));
  }
  return result;
}

std::string llvm_constraints(const InlineAsm& code, Effects effects) {
  std::vector<std::string> constraints;
  constraints.reserve(code.outputs.size() + code.inputs.size());
  for (const AsmOperand& output : code.outputs)
    constraints.push_back(formatted("={}", output.constraint));
  for (const AsmOperand& input : code.inputs) constraints.push_back(input.constraint);
  for (std::size_t i = 0; i < code.outputs.size(); ++i) {
    if (code.outputs[i].read) constraints.push_back(std::to_string(i));
  }
  if (effects == Effects::memory) constraints.emplace_back("~{memory}");
  return join(constraints, ",");
}

}  // namespace mmagen::ir
