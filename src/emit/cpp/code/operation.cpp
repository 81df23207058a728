#include "emit/cpp/code/operation.hpp"

#include "emit/cpp/code/expression.hpp"
#include "ir/inline_asm.hpp"
#include "ir/meaning.hpp"
#include "ir/ops/amd_arguments.hpp"
#include "support/error.hpp"

namespace mmagen::cpp {
namespace {

using namespace ir;

std::string operand_text(const AsmOperand& operand, bool written) {
  std::string value = "result";
  if (const Variable* parameter = operand.parameter) {
    value = parameter->count > 0 ? element_text(*parameter, std::to_string(operand.index))
                                 : parameter->name;
  }
  if (const Variable* array = operand.parameter; operand.is_vector)
    value = formatted("mmagen::bits_as<mmagen::vector<int, {}>>({})", operand.words(), array->name);
  if (operand.type == Scalar::tensor_map) value = "&" + value;
  if (operand.type == Scalar::boolean) value = formatted("int({})", value);
  if (operand.type.is_pointer() && operand.type.scalar != Scalar::none) value += ".address";
  if (operand.type == Scalar::f32 && operand.constraint == "r")
    value = formatted("reinterpret_cast<mmagen::alias<uint32_t>&>({})", value);
  const std::string_view modifier = operand.read ? "+" : "=";
  return formatted("\"{}{}\"({})", written ? modifier : "", operand.constraint, value);
}

/// String literals that fit on a line each. A long instruction is cut between its operands.
std::vector<std::string> literals_of(const std::vector<std::string>& lines) {
  constexpr std::size_t longest = 82;
  std::vector<std::string> literals;
  for (const std::string& line : lines) {
    std::string_view rest = line;
    if (line == "}") {
      literals.back() += " }";
      continue;
    }
    const bool opens = !literals.empty() && literals.back() == "{";
    if (!literals.empty() && !opens) literals.back() += "\\n";
    if (!opens) literals.emplace_back();
    literals.back() += opens ? " " : "";
    while (rest.size() > longest && rest.find(' ') != std::string_view::npos) {
      const std::size_t cut = std::max(rest.rfind(' ', longest) + 1, rest.find(' ') + 1);
      literals.back() += rest.substr(0, cut);
      literals.emplace_back();
      rest.remove_prefix(cut);
    }
    literals.back() += rest;
  }
  return texts(literals, [](const std::string& each) { return formatted("\"{}\"", each); });
}

/// One instruction of a tile's product. Only its operands are fragments without an identity.
bool multiplies_parts(const Function& function) {
  if (present(function.operation).meaning != Meaning::mma) return false;
  const FragmentRef& sums = function.parameters.front()->fragment;
  return sums && sums->identity.empty();
}

/// Such a product with D in place of C, bound as words. That is no faster, but ggml has it so, and
/// its kernels keep their machine code on a tile header only if the PTX has the same moves.
InlineAsm summing_in_place(Function product) {
  std::erase_if(product.parameters, [](const VariableRef& each) { return each->name == "c"; });
  Operation operation = present(product.operation);
  for (std::string& line : operation.assembly) line = replace_all(line, "$c", "$d");
  product.operation = std::move(operation);
  InlineAsm code = number_operands(product, '%');
  for (AsmOperand& sum : code.outputs) {
    sum.read = true;
    if (sum.type == Scalar::f32) sum.constraint = "r";
  }
  return code;
}

void print_asm(Writer& out, const Function& function, Effects effects) {
  const bool in_place = multiplies_parts(function);
  if (in_place) out.line("d = c;");
  const InlineAsm code = in_place ? summing_in_place(function) : number_operands(function, '%');
  std::vector<std::vector<std::string>> sections{
      texts(code.outputs, [](const AsmOperand& each) { return operand_text(each, true); }),
      texts(code.inputs, [](const AsmOperand& each) { return operand_text(each, false); })};
  if (effects == Effects::memory) sections.push_back({"\"memory\""});
  while (sections.back().empty() && sections.size() > 1) sections.pop_back();
  std::string operands;
  for (const auto& section : sections)
    operands += section.empty() ? ":" : formatted(": {} ", join(section, ", "));
  operands = operands.substr(0, operands.find_last_not_of(' ') + 1) + ");";

  const std::string keyword = effects == Effects::none ? "asm(" : "asm volatile(";
  const std::vector<std::string> literals = literals_of(code.lines);
  if (const std::string whole = formatted("{}{} {}", keyword, join(literals, " "), operands);
      out.fits(whole)) {
    out.line(whole);
    return;
  }
  const bool aligned = std::ranges::all_of(
      literals, [&](const std::string& each) { return out.fits(keyword + each); });
  const std::string indent(aligned ? keyword.size() : 4, ' ');
  if (!aligned) out.line(keyword);
  for (const std::string& literal : literals)
    out.list(aligned && &literal == &literals.front() ? keyword : indent, {literal}, "", "");
  if (out.fits(indent + operands)) {
    out.line(indent + operands);
    return;
  }
  for (const auto& section : sections)
    out.list("    : ", section, ",", &section == &sections.back() ? ");" : "");
}

std::string vector_text(const Vector& vector) {
  constexpr auto lanes =
      names("bool", "short", "int", "long", "_Float16", "__bf16", "float", "double");
  const std::string_view lane = lanes.at(static_cast<std::size_t>(vector.lane));
  return vector.count == 1 ? std::string(lane)
                           : formatted("mmagen::vector<{}, {}>", lane, vector.count);
}

/// Declares an intrinsic under its name in LLVM, and returns its name in C++.
std::string declare_intrinsic(Writer& out, const Intrinsic& intrinsic) {
  out.comment("Not every clang has a sound builtin for this instruction.");
  out.line(
      formatted("__attribute__((device)) {} intrinsic(", vector_text(present(intrinsic.result))));
  out.list("    ",
           texts(intrinsic.arguments,
                 [](const IntrinsicArgument& each) { return vector_text(present(each.as)); }),
           ",", ")");
  out.line(formatted("    __asm(\"{}\");", intrinsic.builtin));
  return "intrinsic";
}

void print_builtin(Writer& out, const Function& function, const Intrinsic& intrinsic) {
  const auto argument_text = [&](const IntrinsicArgument& argument) {
    if (argument.parameter.empty()) return std::to_string(argument.constant);
    const Variable& parameter =
        **std::ranges::find(function.parameters, argument.parameter, &Variable::name);
    if (parameter.count == 0) return parameter.name;
    return formatted("mmagen::bits_as<{}>({})", vector_text(present(argument.as)), parameter.name);
  };
  const Variable& written = **std::ranges::find_if(function.parameters, &Variable::is_written);
  std::vector<IntrinsicArgument> arguments = intrinsic.arguments;
  std::erase_if(arguments, [](const IntrinsicArgument& each) { return !each.in_builtin; });
  const std::string callee = intrinsic.builtin.starts_with("llvm.")
                                 ? declare_intrinsic(out, intrinsic)
                                 : intrinsic.builtin;
  const auto& instruction = present(function.operation).instruction;
  const bool held = instruction && ops::needs_holding(*instruction);
  out.line(formatted("{}auto result = {}(", held ? "" : "const ", callee));
  out.list("    ", texts(arguments, argument_text), ",", ");");
  if (held) {
    out.comment("Or the compiler may move the product into a branch that only some lanes take.");
    out.line(R"(if constexpr (__clang_major__ < 23) asm("" : "+v"(result));)");
  }
  out.line(
      written.fragment
          ? formatted("{} = mmagen::bits_as<{}>(result);", written.name, written.fragment->name)
          : formatted("__builtin_memcpy({0}, &result, sizeof {0});", written.name));
}

}  // namespace

void print_operation_body(Writer& out, const Function& function) {
  const Operation& operation = present(function.operation);
  if (!operation.statements.empty()) {
    for (const std::string& statement : operation.statements) out.line(statement);
  } else if (operation.intrinsic && !operation.intrinsic->builtin.empty()) {
    print_builtin(out, function, *operation.intrinsic);
  } else {
    const bool returns = function.result != Scalar::none;
    if (returns) out.line(type_text(function.result) + " result;");
    print_asm(out, function, operation.effects);
    if (returns) out.line("return result;");
  }
}

}  // namespace mmagen::cpp
