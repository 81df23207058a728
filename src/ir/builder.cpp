#include "ir/builder.hpp"

#include <utility>

#include "ir/meaning.hpp"
#include "support/error.hpp"

namespace mmagen::ir {

Variable array_of(std::string name, Scalar type, int count, Storage storage) {
  return {.name = std::move(name), .type = type, .storage = storage, .count = count};
}

Variable fragment_of(std::string name, const FragmentRef& type, Storage storage) {
  const Operand& operand = type->operand;
  Variable variable =
      operand.place == Place::shared
          ? array_of(std::move(name), Scalar::u8, operand.tile.bytes(), storage)
          : array_of(std::move(name), register_for(operand.type), operand.registers(), storage);
  variable.fragment = type;
  return variable;
}

Variable immediate(std::string name, Scalar type) {
  return {.name = std::move(name),
          .type = type,
          .storage = Storage::immediate,
          .value = literal(type, 0)};
}

FunctionRef operation(std::string name, std::string summary, Type result,
                      const std::vector<Variable>& parameters, Operation definition) {
  ensure(definition.meaning != Meaning::unspecified, "{} has no meaning", name);
  Builder builder({.name = std::move(name),
                   .summary = std::move(summary),
                   .side = is_on_host(definition.meaning) ? Side::host : Side::device,
                   .result = result,
                   .operation = std::move(definition)});
  for (const Variable& parameter : parameters) builder.parameter(parameter);
  return builder.finish();
}

Value Builder::parameter(Variable variable) {
  return read(function_.parameters.emplace_back(std::make_shared<Variable>(std::move(variable))));
}

Value Builder::let(std::string name, const Value& value) {
  const Variable* named = value.variable();
  if (value.as<Literal>() != nullptr || (named != nullptr && !named->is_written())) return value;
  return declare({std::move(name), value.type()}, value);
}

Value Builder::variable(std::string name, const Value& initial) {
  return declare({std::move(name), initial.type(), Storage::variable}, initial);
}

Value Builder::declare(Variable variable, const Value& initial) {
  const auto declared = std::make_shared<Variable>(std::move(variable));
  block_.push_back({Declare{declared, initial ? converted(declared->type, initial) : initial}});
  return read(declared);
}

void Builder::assign(const Value& place, const Value& value) {
  block_.push_back({Assign{place, converted(place.type(), value)}});
}

void Builder::run(const FunctionRef& callee, std::vector<Value> arguments) {
  block_.push_back({Evaluate{call(callee, std::move(arguments))}});
}

void Builder::loop(std::string counter, const Range& range, const LoopBody& body) {
  add_loop(std::move(counter), range, /*unroll=*/false, body);
}

void Builder::unrolled(std::string counter, const Value& count, const LoopBody& body) {
  if (const auto* known = count.as<Literal>(); known != nullptr && known->value == 1) {
    body(0);
  } else {
    add_loop(std::move(counter), {.end = count}, /*unroll=*/true, body);
  }
}

void Builder::add_loop(std::string counter, const Range& range, bool unroll, const LoopBody& body) {
  const Type type = range.end.type();
  const auto variable = std::make_shared<Variable>(Variable{std::move(counter), type});
  Block inside = nested([&] { body(read(variable)); });
  block_.push_back({Loop{variable, converted(type, range.begin), range.end,
                         converted(type, range.step), unroll, std::move(inside)}});
}

void Builder::when(const Value& condition, const Body& then, const Body& otherwise) {
  if (const auto* known = condition.as<Literal>()) {
    if (const Body& taken = known->value != 0 ? then : otherwise) taken();
    return;
  }
  If branch{converted(Scalar::boolean, condition), nested(then),
            otherwise ? nested(otherwise) : Block{}};
  block_.push_back({std::move(branch)});
}

void Builder::give(const Value& result) {
  block_.push_back({Return{result ? converted(function_.result, result) : result}});
}

void Builder::note(std::string text) { block_.push_back({Note{std::move(text)}}); }

Block Builder::nested(const Body& body) {
  Block outer = std::exchange(block_, {});
  body();
  return std::exchange(block_, std::move(outer));
}

Function Builder::take() {
  function_.body = std::move(block_);
  return std::move(function_);
}

}  // namespace mmagen::ir
