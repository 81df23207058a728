#include "ir/verify.hpp"

#include "ir/contents.hpp"
#include "ir/name_clashes.hpp"
#include "support/error.hpp"

namespace mmagen::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Function& function) : function_(function) {
    for (const VariableRef& parameter : function.parameters) {
      enter(*parameter, parameter->storage == Storage::immediate);
    }
  }

  void check(const Block& block) {
    const std::size_t outer = scope_.size();
    for (const Statement& statement : block) check(statement);
    scope_.resize(outer);
  }

 private:
  struct Visible {
    const Variable* variable = nullptr;
    bool is_constant = false;
  };

  void require(bool holds, std::string_view subject, std::string_view complaint) const {
    ensure(holds, "in {}: {} {}", function_.name, subject, complaint);
  }

  void enter(const Variable& variable, bool constant) {
    const auto same_name = [&](const Visible& other) {
      return other.variable->name == variable.name;
    };
    require(std::ranges::none_of(scope_, same_name), variable.name, "is declared twice");
    scope_.push_back({&variable, constant});
  }

  /// In C++ a local would hide a function or a constant of its name.
  void require_not_hidden(std::string_view name) const {
    const auto hides = [&](const Visible& local) { return local.variable->name == name; };
    require(std::ranges::none_of(scope_, hides), name, "is hidden by a local of that name");
  }

  [[nodiscard]] const Visible* find(const Variable* variable) const {
    const auto found = std::ranges::find(scope_, variable, &Visible::variable);
    return found == scope_.end() ? nullptr : &*found;
  }

  [[nodiscard]] bool is_constant(const Value& value) const {
    if (const Variable* variable = value.variable()) {
      const Visible* visible = find(variable);
      return variable->storage == Storage::constant || (visible != nullptr && visible->is_constant);
    }
    return value.as<Call>() == nullptr &&
           std::ranges::all_of(operands_of(value),
                               [&](const Value& each) { return is_constant(each); });
  }

  void check_writable(const Value& place) const {
    const auto* element = place.as<Index>();
    const Value& base = element == nullptr ? place : element->base;
    if (element != nullptr && base.type().pointer == Pointer::to_mutable) return;
    const Variable* variable = base.variable();
    require(variable != nullptr && (variable->is_written() || variable->storage == Storage::shared),
            variable == nullptr ? "an expression" : variable->name, "is not writable");
  }

  void check(const Call& call) const {
    const Function& callee = *call.callee;
    const Side here = function_.side == Side::kernel ? Side::device : function_.side;
    require(callee.side == Side::both || callee.side == here, callee.name, "cannot be called here");
    if (callee.side == Side::device && !callee.operation) require_not_hidden(callee.name);
    for (std::size_t i = 0; i < call.arguments.size(); ++i) {
      const Variable& parameter = *callee.parameters[i];
      if (parameter.is_written()) check_writable(call.arguments[i]);
      require(parameter.storage != Storage::immediate || is_constant(call.arguments[i]),
              parameter.name, "must be constant");
    }
  }

  void check(const Value& value) const {
    for (const Value& operand : operands_of(value)) check(operand);
    if (const auto* call = value.as<Call>()) check(*call);
    if (const auto* element = value.as<Index>();
        element != nullptr && !element->base.type().is_pointer()) {
      require(is_constant(element->index), element->base.variable()->name,
              "needs a constant index");
    }
    if (const Variable* variable = value.variable()) {
      const bool global = variable->storage == Storage::constant ||
                          (variable->storage == Storage::field && function_.side == Side::host);
      require(global || find(variable) != nullptr, variable->name, "is out of scope");
      if (variable->storage == Storage::constant)
        require_not_hidden(name_of_constant(*variable).name);
    }
  }

  void check(const Statement& statement) {
    // As in C++, a variable is in scope in its own initial value.
    if (const auto* declare = std::get_if<Declare>(&statement.node)) {
      enter(*declare->variable,
            declare->variable->storage == Storage::value && is_constant(declare->initial));
    }
    for (const Value& value : expressions_of(statement)) check(value);
    if (const auto* assign = std::get_if<Assign>(&statement.node)) check_writable(assign->place);
    const auto* loop = std::get_if<Loop>(&statement.node);
    if (loop != nullptr) {
      require(!loop->unrolled || is_constant(loop->end), loop->counter->name,
              "has no constant end");
      enter(*loop->counter, loop->unrolled);
    }
    for (const Block* block : blocks_of(statement)) check(*block);
    if (loop != nullptr) scope_.pop_back();
  }

  const Function& function_;
  std::vector<Visible> scope_;
};

}  // namespace

void verify(const Function& function) { Verifier(function).check(function.body); }

void verify(const Module& module) {
  std::vector<FunctionRef> roots = module.functions;
  roots.insert(roots.end(), module.kernels.begin(), module.kernels.end());
  if (const auto& launcher = module.launcher) {
    roots.insert(roots.end(), {launcher->launch, launcher->workspace_bytes});
    roots.insert(roots.end(), launcher->others.begin(), launcher->others.end());
  }
  for (const FunctionRef& function : contents_of(roots).functions) verify(*function);
  if (module.launcher) require_distinct_names(roots);
}

}  // namespace mmagen::ir
