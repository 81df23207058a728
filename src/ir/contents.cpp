#include "ir/contents.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "ir/meaning.hpp"
#include "support/overloaded.hpp"
#include "support/text.hpp"

namespace mmagen::ir {
namespace {

using Values = std::vector<Value>;
using Visit = std::function<void(const Value&)>;

/// Without copies, since walks are much of the time from spec to source.
void for_each_operand(const Value& value, const auto& take) {
  match(
      value->node,
      [&](const Index& node) {
        take(node.base);
        take(node.index);
      },
      [&](const Binary& node) {
        take(node.left);
        take(node.right);
      },
      [&](const Not& node) { take(node.operand); },
      [&](const Select& node) {
        take(node.condition);
        take(node.if_true);
        take(node.if_false);
      },
      [&](const Cast& node) { take(node.operand); },
      [&](const Call& node) { std::ranges::for_each(node.arguments, take); }, [](const auto&) {});
}

void for_each_value(const Value& value, const Visit& visit) {
  for_each_operand(value, [&](const Value& operand) { for_each_value(operand, visit); });
  visit(value);
}

void for_each_expression(const Statement& statement, const auto& take) {
  const auto if_any = [&](const Value& value) {
    if (value) take(value);
  };
  match(
      statement.node, [&](const Declare& node) { if_any(node.initial); },
      [&](const Assign& node) {
        take(node.place);
        take(node.value);
      },
      [&](const Evaluate& node) { take(node.call); },
      [&](const Loop& node) {
        take(node.begin);
        take(node.end);
        take(node.step);
      },
      [&](const If& node) { take(node.condition); },
      [&](const Return& node) { if_any(node.value); }, [](const Note&) {});
}

void for_each_value(const Block& block, const Visit& visit) {
  for (const Statement& statement : block) {
    for_each_expression(statement, [&](const Value& value) { for_each_value(value, visit); });
    for (const Block* inner : blocks_of(statement)) for_each_value(*inner, visit);
  }
}

void add_declared(std::set<const Variable*>& declared, const Block& block) {
  for (const Statement& statement : block) {
    if (const auto* node = std::get_if<Declare>(&statement.node))
      declared.insert(node->variable.get());
    if (const auto* node = std::get_if<Loop>(&statement.node)) declared.insert(node->counter.get());
    for (const Block* inner : blocks_of(statement)) add_declared(declared, *inner);
  }
}

struct Collector {
  Contents contents;
  std::unordered_set<std::string> seen;
  std::unordered_set<const Function*> visited;  ///< Spares most calls the cost of a signature.

  void add(const VariableRef& constant) {
    if (!seen.insert(constant->name).second) return;
    for_each_value(constant->value, std::ref(*this));
    contents.constants.push_back(constant);
  }

  void add(const FunctionRef& function) {
    if (!visited.insert(function.get()).second || !seen.insert(function->signature()).second)
      return;
    if (const LaunchShape& launch = function->launch; function->side == Side::kernel) {
      for (const Value& value : {launch.threads, launch.cluster, launch.shared_bytes}) {
        for_each_value(value, std::ref(*this));
      }
    }
    for_each_value(function->body, std::ref(*this));
    contents.functions.push_back(function);
  }

  void operator()(const Value& value) {
    if (const auto* call = value.as<Call>()) add(call->callee);
    const auto* read = value.as<Read>();
    if (read != nullptr && read->variable->storage == Storage::constant) add(read->variable);
  }
};

}  // namespace

Values operands_of(const Value& value) {
  Values operands;
  for_each_operand(value, [&](const Value& operand) { operands.push_back(operand); });
  return operands;
}

Values expressions_of(const Statement& statement) {
  Values expressions;
  for_each_expression(statement, [&](const Value& each) { expressions.push_back(each); });
  return expressions;
}

std::vector<const Block*> blocks_of(const Statement& statement) {
  if (const auto* loop = std::get_if<Loop>(&statement.node)) return {&loop->body};
  if (const auto* branch = std::get_if<If>(&statement.node))
    return {&branch->then, &branch->otherwise};
  return {};
}

Contents contents_of(const std::vector<FunctionRef>& roots,
                     const std::vector<VariableRef>& constants) {
  Collector collector;
  for (const VariableRef& constant : constants) collector.add(constant);
  for (const FunctionRef& root : roots) collector.add(root);
  return collector.contents;
}

ConstantName name_of_constant(const Variable& constant) {
  const std::string_view whole = constant.name;
  const std::size_t at = whole.find("::");
  if (at == std::string_view::npos) return {"", whole};
  return {whole.substr(0, at), whole.substr(at + 2)};
}

bool starts_early(const Function& kernel) {
  bool found = kernel.operation && kernel.operation->meaning == Meaning::wait_for_prior_grids;
  for_each_value(kernel.body, [&](const Value& value) {
    if (const auto* call = value.as<Call>()) found = found || starts_early(*call->callee);
  });
  return found;
}

bool hands_to(const Function& function, const Variable& variable, Meaning meaning) {
  bool found = function.operation && function.operation->meaning == meaning;
  for_each_value(function.body, [&](const Value& value) {
    const auto* call = value.as<Call>();
    for (std::size_t i = 0; call != nullptr && i < call->arguments.size(); ++i) {
      if (call->arguments[i].variable() == &variable)
        found = found || hands_to(*call->callee, *call->callee->parameters[i], meaning);
    }
  });
  return found;
}

std::vector<VariableRef> free_variables(const Function& function) {
  std::set<const Variable*> known;
  for (const VariableRef& parameter : function.parameters) known.insert(parameter.get());
  add_declared(known, function.body);
  std::vector<VariableRef> found;
  for_each_value(function.body, [&](const Value& value) {
    const auto* read = value.as<Read>();
    if (read != nullptr &&
        is_one_of(read->variable->storage, {Storage::value, Storage::variable}) &&
        known.insert(read->variable.get()).second)
      found.push_back(read->variable);
  });
  return found;
}

bool uses(const Function& function, const Variable& variable) {
  bool found = false;
  for_each_value(function.body,
                 [&](const Value& value) { found |= value.variable() == &variable; });
  return found;
}

bool reads_fields(const Function& function) {
  bool found = false;
  for_each_value(function.body, [&](const Value& value) {
    found |= value.variable() != nullptr && value.variable()->storage == Storage::field;
    if (const auto* call = value.as<Call>()) found = found || reads_fields(*call->callee);
  });
  return found;
}

}  // namespace mmagen::ir
