#include "emit/cpp/code/unused_values.hpp"

#include <algorithm>
#include <unordered_set>

#include "ir/contents.hpp"
#include "ir/meaning.hpp"

namespace mmagen::cpp {
namespace {

using namespace ir;
using Variables = std::unordered_set<const Variable*>;

/// The variable that an assignment to `place` changes; null if it changes memory.
const Variable* variable_at(const Value& place) {
  const auto* index = place.as<Index>();
  if (index == nullptr) return place.variable();
  return index->base.type().is_pointer() ? nullptr : index->base.variable();
}

bool has_effects(const Block& block);

bool has_effects(const Function& function) {
  if (std::ranges::any_of(function.parameters, &Variable::is_written)) return true;
  const std::optional<Operation>& operation = function.operation;
  if (!operation) return has_effects(function.body);
  return operation->effects != Effects::none || is_on_host(operation->meaning);
}

bool has_effects(const Value& value) {
  const auto* call = value.as<Call>();
  return (call != nullptr && has_effects(*call->callee)) ||
         std::ranges::any_of(operands_of(value),
                             [](const Value& each) { return has_effects(each); });
}

/// Beyond its function's own variables.
bool has_effects(const Block& block) {
  return std::ranges::any_of(block, [](const Statement& statement) {
    const auto* assigned = std::get_if<Assign>(&statement.node);
    return (assigned != nullptr && variable_at(assigned->place) == nullptr) ||
           std::ranges::any_of(expressions_of(statement),
                               [](const Value& each) { return has_effects(each); }) ||
           std::ranges::any_of(blocks_of(statement),
                               [](const Block* inner) { return has_effects(*inner); });
  });
}

/// The variable that the statement declares or assigns, if any.
const Variable* variable_set_by(const Statement& statement) {
  if (const auto* declared = std::get_if<Declare>(&statement.node)) return declared->variable.get();
  const auto* assigned = std::get_if<Assign>(&statement.node);
  return assigned == nullptr ? nullptr : variable_at(assigned->place);
}

/// Finds the variables that serve only to set themselves.
class Usage {
 public:
  explicit Usage(const Block& body) { add(body); }

  [[nodiscard]] bool is_unused(const Variable* variable) const {
    return declared_.contains(variable) && !needed_.contains(variable);
  }

 private:
  void add(const Value& value, const Variable* being_set) {
    if (value.variable() != being_set) needed_.insert(value.variable());
    const bool is_call = value.as<Call>() != nullptr;
    for (const Value& operand : operands_of(value)) add(operand, is_call ? nullptr : being_set);
  }

  void add(const Block& block) {
    for (const Statement& statement : block) {
      const Variable* set = variable_set_by(statement);
      if (std::holds_alternative<Declare>(statement.node)) declared_.insert(set);
      for (const Value& value : expressions_of(statement)) add(value, set);
      for (const Block* inner : blocks_of(statement)) add(*inner);
    }
  }

  Variables declared_;
  Variables needed_;
};

void add_calls_with_effects(Block& block, const Value& value) {
  const auto* call = value.as<Call>();
  if (call != nullptr && has_effects(*call->callee)) return block.push_back({Evaluate{value}});
  for (const Value& operand : operands_of(value)) add_calls_with_effects(block, operand);
}

/// Returns whether it removed anything.
bool prune(Block& block, const Usage& usage) {
  bool changed = false;
  Block kept;
  for (Statement& statement : block) {
    bool is_dead = usage.is_unused(variable_set_by(statement));
    if (auto* loop = std::get_if<Loop>(&statement.node)) {
      changed |= prune(loop->body, usage);
      is_dead = loop->body.empty();
    } else if (auto* branch = std::get_if<If>(&statement.node)) {
      changed |= prune(branch->then, usage);
      changed |= prune(branch->otherwise, usage);
      is_dead = branch->then.empty() && branch->otherwise.empty();
    }
    changed |= is_dead;
    if (is_dead) {
      for (const Value& value : expressions_of(statement)) add_calls_with_effects(kept, value);
    } else {
      kept.push_back(std::move(statement));
    }
  }
  block = std::move(kept);
  return changed;
}

}  // namespace

Function without_unused_values(Function function) {
  // A value that goes may have been the last to read others.
  for (bool changed = true; changed;) changed = prune(function.body, Usage(function.body));
  return function;
}

}  // namespace mmagen::cpp
