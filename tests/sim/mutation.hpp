// Plants a fault in a module's IR.
#pragma once

#include <functional>
#include <map>

#include "ir/value.hpp"
#include "support/overloaded.hpp"

namespace mmagen::testing {

/// Copies a module, with `change` applied to every expression of the functions named `within`. A
/// call that becomes a literal is dropped.
class Mutation {
 public:
  using Change = std::function<ir::Value(const ir::Value&)>;
  Mutation(std::string within, Change change)
      : within_(std::move(within)), change_(std::move(change)) {}

  ir::Module operator()(ir::Module module) {
    for (ir::FunctionRef& kernel : module.kernels) kernel = copy(kernel);
    if (module.launcher) module.launcher->launch = copy(module.launcher->launch);
    return module;
  }

 private:
  ir::FunctionRef copy(const ir::FunctionRef& original) {
    if (copies_.contains(original)) return copies_.at(original);
    ir::Function function = *original;
    const bool outer = std::exchange(changing_, function.name == within_);
    visit(function.body);
    changing_ = outer;
    return copies_[original] = std::make_shared<ir::Function>(std::move(function));
  }

  template <class... Parts>
  void visit_all(Parts&... parts) {
    (visit(parts), ...);
  }

  void visit(ir::Value& value) {
    if (!static_cast<bool>(value)) return;
    ir::Expression expression = *value.operator->();
    std::visit(Overloaded{[&](ir::Index& node) { visit_all(node.base, node.index); },
                          [&](ir::Binary& node) { visit_all(node.left, node.right); },
                          [&](ir::Not& node) { visit(node.operand); },
                          [&](ir::Cast& node) { visit(node.operand); },
                          [&](ir::Select& node) {
                            visit_all(node.condition, node.if_true, node.if_false);
                          },
                          [&](ir::KernelName& node) { node.kernel = copy(node.kernel); },
                          [&](ir::Call& node) {
                            node.callee = copy(node.callee);
                            for (ir::Value& argument : node.arguments) visit(argument);
                          },
                          [](auto&) {}},
               expression.node);
    value = changing_ ? change_(ir::Value(expression)) : ir::Value(expression);
  }

  void visit(ir::Block& block) {
    for (ir::Statement& statement : block) {
      std::visit(
          Overloaded{[&](ir::Declare& node) { visit(node.initial); },
                     [&](ir::Assign& node) { visit_all(node.place, node.value); },
                     [&](ir::Evaluate& node) { visit(node.call); },
                     [&](ir::Loop& node) { visit_all(node.begin, node.end, node.body); },
                     [&](ir::If& node) { visit_all(node.condition, node.then, node.otherwise); },
                     [&](ir::Return& node) { visit(node.value); }, [](ir::Note&) {}},
          statement.node);
    }
  }

  std::string within_;
  Change change_;
  bool changing_ = false;
  std::map<ir::FunctionRef, ir::FunctionRef> copies_;
};

inline Mutation::Change on_calls(const std::string& name,
                                 const std::function<ir::Value(ir::Call)>& change) {
  return [=](const ir::Value& value) {
    const auto* call = value.as<ir::Call>();
    return call != nullptr && call->callee->name == name ? change(*call) : value;
  };
}

inline Mutation::Change drop(const std::string& name) {
  return on_calls(name, [](const ir::Call&) { return ir::Value(0); });
}

/// Adds to the last argument of each call.
inline Mutation::Change add_to(const std::string& name, int amount) {
  return on_calls(name, [=](ir::Call call) {
    call.arguments.back() = call.arguments.back() + amount;
    return ir::call(call.callee, call.arguments);
  });
}

inline Mutation::Change on_operators(ir::BinaryOp op,
                                     const std::function<ir::Value(const ir::Binary&)>& change) {
  return [=](const ir::Value& value) {
    const auto* node = value.as<ir::Binary>();
    return node != nullptr && node->op == op ? change(*node) : value;
  };
}

/// Every comparison of something less than the variable `bound` holds.
inline Mutation::Change ignore_bound(const std::string& bound) {
  return on_operators(ir::BinaryOp::less, [=](const ir::Binary& node) {
    const bool checks = node.right.variable() != nullptr && node.right.variable()->name == bound;
    return checks ? ir::literal(ir::Scalar::boolean, 1) : node.left < node.right;
  });
}

}  // namespace mmagen::testing
