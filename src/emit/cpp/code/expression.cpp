#include "emit/cpp/code/expression.hpp"

#include <cmath>
#include <span>

#include "ir/contents.hpp"
#include "ir/meaning.hpp"
#include "ir/value.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"

namespace mmagen::cpp {
namespace {

using namespace ir;

enum class Binding : std::uint8_t {
  atom,
  product,
  sum,
  shift,
  comparison,
  bitwise,
  conjunction,
  disjunction,
  choice
};

int looseness_of(Binding binding) {
  switch (binding) {
    case Binding::atom: return 0;
    case Binding::product: return 1;
    case Binding::sum: return 2;
    case Binding::shift: return 3;
    case Binding::comparison: return 4;
    case Binding::bitwise: return 5;
    case Binding::conjunction: return 6;
    case Binding::disjunction: return 7;
    case Binding::choice: return 8;
  }
  fail(Exit::bug, "no such binding");
}

Binding binding_of(BinaryOp op) {
  switch (op) {
    case BinaryOp::multiply:
    case BinaryOp::divide:
    case BinaryOp::remainder: return Binding::product;
    case BinaryOp::add:
    case BinaryOp::subtract: return Binding::sum;
    case BinaryOp::shift_left:
    case BinaryOp::shift_right: return Binding::shift;
    case BinaryOp::less:
    case BinaryOp::less_equal:
    case BinaryOp::greater:
    case BinaryOp::greater_equal:
    case BinaryOp::equal:
    case BinaryOp::not_equal: return Binding::comparison;
    case BinaryOp::bit_and:
    case BinaryOp::bit_xor:
    case BinaryOp::bit_or: return Binding::bitwise;
    case BinaryOp::logical_and: return Binding::conjunction;
    case BinaryOp::logical_or: return Binding::disjunction;
  }
  fail(Exit::bug, "no such operator");
}

bool is_implicit_cast(const Value& value) {
  return value.as<Cast>() != nullptr && value.as<Cast>()->implicit;
}

Value as_written(const Value& value) {
  return is_implicit_cast(value) ? as_written(value.as<Cast>()->operand) : value;
}

Binding binding_of(const Value& value) {
  const Value written = as_written(value);
  if (const auto* node = written.as<Binary>(); node != nullptr && !is_real_product(*node))
    return binding_of(node->op);
  return written.as<Select>() != nullptr ? Binding::choice : Binding::atom;
}

std::string in_brackets_if(bool needed, const Value& value, const Spelling& how) {
  return needed ? formatted("({})", expression_text(value, how)) : expression_text(value, how);
}

std::string cast_text(Type type, const Value& operand, const Spelling& how) {
  const std::string name = type_text(type);
  if (how.is_c())
    return formatted("({}){}", name,
                     in_brackets_if(binding_of(operand) != Binding::atom, operand, how));
  const bool has_pointer = type.is_pointer() || operand.type().is_pointer();
  return formatted("{}({})", has_pointer ? formatted("reinterpret_cast<{}>", name) : name,
                   expression_text(operand, how));
}

std::string name_text(const Variable& variable, const Spelling& how) {
  if (variable.storage == Storage::field) return formatted("args->{}", variable.name);
  const bool is_own = variable.storage == Storage::constant && !is_status(variable);
  return is_own ? how.constant(variable) : variable.name;
}

std::string real_text(std::int64_t bits, Scalar type) {
  const double value = real_of_bits(type, bits);
  const bool single = type == Scalar::f32;
  if (!std::isfinite(value)) {
    return formatted("mmagen::bits_as<{}>({:#x}{})", type, static_cast<std::uint64_t>(bits),
                     single ? "u" : "ull");
  }
  const std::string digits =
      single ? formatted("{}", static_cast<float>(value)) : formatted("{}", value);
  return formatted("{}{}{}", digits, digits.find_first_of(".e") == std::string::npos ? ".0" : "",
                   single ? "f" : "");
}

std::string literal_text(const Literal& literal, Type type, const Spelling& how) {
  if (type.is_pointer()) return how.is_c() ? "NULL" : "nullptr";
  if (is_real(type.scalar)) return real_text(literal.value, type.scalar);
  if (type == Scalar::boolean) return literal.value != 0 ? "true" : "false";
  if (!literal.hexadecimal) return std::to_string(literal.value);
  return formatted("{:#x}{}", static_cast<std::uint64_t>(literal.value),
                   type == Scalar::u64 ? "ull" : "u");
}

/// Whether C, which sees no implicit cast and no literal's type, may take it for a narrower type.
bool hides_its_type(const Value& value) {
  if (const auto* choice = value.as<Select>())
    return hides_its_type(choice->if_true) && hides_its_type(choice->if_false);
  return is_implicit_cast(value) || value.as<Literal>() != nullptr;
}

/// Brackets also go where C needs none but compilers warn: around most things in a bitwise
/// operation.
std::string operand_text(const Binary& parent, const Value& operand, bool on_left,
                         const Spelling& how) {
  const Binding outer = binding_of(parent.op);
  const Binding inner = binding_of(operand);
  const auto* child = as_written(operand).as<Binary>();
  const bool chains = on_left && child != nullptr && child->op == parent.op;
  const bool bitwise = outer == Binding::shift || outer == Binding::bitwise;
  const bool unclear = bitwise ? inner != Binding::atom && !chains
                               : outer == Binding::disjunction && inner == Binding::conjunction;
  // An operation has the IR's type only if one of its sides has that type as written.
  const Value& other = on_left ? parent.right : parent.left;
  const bool is_hexadecimal =
      operand.as<Literal>() != nullptr && operand.as<Literal>()->hexadecimal;
  const bool loses_type = operand.type() != Scalar::i32 && !operand.type().is_pointer() &&
                          !is_real(operand.type().scalar) && hides_its_type(operand) &&
                          !is_hexadecimal;
  const bool other_loses_type = hides_its_type(other) || outer == Binding::shift;
  if (on_left && loses_type && other_loses_type) return cast_text(operand.type(), operand, how);
  return in_brackets_if(
      unclear || looseness_of(inner) > looseness_of(outer) || (inner == outer && !on_left), operand,
      how);
}

/// In C, the loader's functions take the module's code, and each kernel has a function of its name.
std::optional<std::string> loader_call_text(const Call& call, const Spelling& how) {
  if (!how.is_c() || !call.callee->operation) return std::nullopt;
  const Meaning meaning = call.callee->operation->meaning;
  if (meaning == Meaning::prepare_kernel || meaning == Meaning::count_multiprocessors)
    return formatted("mmagen_{}(&{}code)", call.callee->name, how.prefix);
  if (meaning != Meaning::launch) return std::nullopt;
  const Function& kernel = *call.arguments.front().as<KernelName>()->kernel;
  // The grid, then the stream and what follows it, in the order of ir/ops/host.cpp.
  std::vector arguments{expression_text(call.arguments[1], how)};
  for (const Value& each : std::span(call.arguments).last(kernel.parameters.size() + 1)) {
    arguments.push_back(formatted("{}{}", each.type() == Scalar::tensor_map ? "&" : "",
                                  expression_text(each, how)));
  }
  return formatted("{}{}({})", how.prefix, kernel.name, join(arguments, ", "));
}

std::string call_text(const Call& call, const Spelling& how) {
  if (const auto text = loader_call_text(call, how)) return *text;
  const Function& callee = *call.callee;
  std::vector<std::string> immediates;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> by_name;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const Variable& parameter = *callee.parameters[i];
    const std::string& text = by_name[parameter.name] = expression_text(call.arguments[i], how);
    (parameter.storage == Storage::immediate ? immediates : arguments).push_back(text);
  }
  if (is_printed_in_place(callee)) return substitute(present(callee.operation).source, by_name);
  if (callee.side == Side::host && reads_fields(callee))
    arguments.insert(arguments.begin(), "args");
  // A device function is printed in its caller's namespace, or in one around it.
  return formatted(
      "{}{}({})",
      callee.side == Side::device ? callee.name : how.qualified(callee.owner, callee.name),
      immediates.empty() ? "" : "<" + join(immediates, ", ") + ">", join(arguments, ", "));
}

}  // namespace

std::string Spelling::qualified(std::string_view owner, std::string_view name) const {
  if (owner.empty() || owner == within) return formatted("{}{}", prefix, name);
  return formatted("{}{}{}{}", prefix, owner, is_c() ? "_" : "::", name);
}

std::string Spelling::constant(const Variable& variable) const {
  const auto [owner, name] = name_of_constant(variable);
  return qualified(owner, name);
}

std::string type_text(Type type) {
  return formatted("{}{}{}", type.pointer == Pointer::to_const ? "const " : "", type.scalar,
                   type.is_pointer() ? "*" : "");
}

std::string element_text(const Variable& array, std::string_view index) {
  return formatted("{}{}[{}]", array.name, array.fragment ? ".regs" : "", index);
}

bool is_status(const Variable& constant) { return constant.name.starts_with("status_"); }

bool is_real_product(const Binary& node) {
  return node.op == BinaryOp::multiply && is_real(node.left.type().scalar);
}

bool is_printed_in_place(const Function& function) {
  return function.operation && !function.operation->source.empty();
}

std::string expression_text(const Value& value, const Spelling& how) {
  return match(
      value->node, [&](const Literal& node) { return literal_text(node, value.type(), how); },
      [&](const Read& node) { return name_text(*node.variable, how); },
      [&](const Index& node) {
        const std::string index = expression_text(node.index, how);
        if (!node.base.type().is_pointer()) return element_text(*node.base.variable(), index);
        return formatted("{}[{}]",
                         in_brackets_if(binding_of(node.base) != Binding::atom, node.base, how),
                         index);
      },
      [&](const Binary& node) {
        if (is_real_product(node) && how.is_c())
          return formatted("({} * {})", operand_text(node, node.left, true, how),
                           operand_text(node, node.right, false, how));
        if (is_real_product(node))
          return formatted("mmagen::times({}, {})", expression_text(node.left, how),
                           expression_text(node.right, how));
        return formatted("{} {} {}", operand_text(node, node.left, true, how), node.op,
                         operand_text(node, node.right, false, how));
      },
      [&](const Not& node) {
        return "!" + in_brackets_if(binding_of(node.operand) != Binding::atom, node.operand, how);
      },
      [&](const Select& node) {
        const auto part = [&](const Value& each) {
          // C does not convert a choice's two pointers to one type.
          if (each.type().is_pointer() && is_implicit_cast(each))
            return cast_text(each.type(), as_written(each), how);
          return in_brackets_if(binding_of(each) == Binding::choice, each, how);
        };
        return formatted("{} ? {} : {}", part(node.condition), part(node.if_true),
                         part(node.if_false));
      },
      [&](const Cast& node) {
        return node.implicit ? expression_text(node.operand, how)
                             : cast_text(value.type(), node.operand, how);
      },
      [&](const Call& node) { return call_text(node, how); },
      [&](const KernelName& node) { return how.qualified(node.kernel->owner, node.kernel->name); });
}

}  // namespace mmagen::cpp
