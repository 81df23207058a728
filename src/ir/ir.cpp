#include "ir/ir.hpp"

#include <utility>

#include "support/text.hpp"

namespace mmagen::ir {

Value::Value(Expression expression)
    : expression_(std::make_shared<const Expression>(std::move(expression))) {}

Value::Value(std::int64_t literal)
    : Value(Expression{std::in_range<std::int32_t>(literal) ? Scalar::i32 : Scalar::i64,
                       Literal{literal}}) {}

Type Value::type() const { return expression_->type; }

const Variable* Value::variable() const {
  const auto* read = as<Read>();
  return read == nullptr ? nullptr : read->variable.get();
}

Value Value::operator[](const Value& index) const {
  return Value(Expression{type().scalar, Index{*this, index}});
}

std::string Function::signature() const {
  // Every walk over a module asks for these, so they are not left to a formatter.
  std::string text = owner + "::" + name + '(';
  for (const VariableRef& parameter : parameters) {
    if (parameter != parameters.front()) text += ',';
    if (parameter->fragment) {
      text += parameter->fragment->name;
    } else {
      text.append(name_of(parameter->type.scalar))
          .append("[")
          .append(std::to_string(parameter->count)) += ']';
    }
  }
  return text += ')';
}

std::string_view explanation(Status status) {
  constexpr auto sentences = names(
      "no error", "the arguments, or a matrix that is not empty, are null",
      "a size is negative, too large, or not the one that the spec fixes",
      "a stride is shorter than a row of its matrix, or too large; or d is an input that it cannot "
      "be",
      "a pointer or a stride is less aligned than its elements, or than the spec promises or needs",
      "there is no GPU, or the kernel was not compiled for the current one",
      "the CUDA driver refused the launch");
  static_assert(sentences.size() == spellings(Status{}).size());
  return sentences.at(static_cast<std::size_t>(status));
}

}  // namespace mmagen::ir
