#include "ir/name_clashes.hpp"

#include <map>
#include <set>

#include "ir/contents.hpp"
#include "support/error.hpp"
#include "support/overloaded.hpp"

namespace mmagen::ir {
namespace {

/// Outlines each definition as text, and compares it with the first of its name.
class Names {
 public:
  void add(const Function& function) {
    if (!visited_.insert(&function).second) return;
    std::string text = outline(function.body);
    if (function.side == Side::kernel) {
      const LaunchShape& launch = function.launch;
      for (const Value& each : {launch.threads, launch.cluster, launch.shared_bytes})
        text += outline(each);
    }
    if (const auto& operation = function.operation) {
      if (!operation->source.empty()) return;  // It has no definition.
      text = join(operation->assembly, "") + join(operation->statements, "");
    }
    define(function.signature(), text);
  }

 private:
  void define(const std::string& name, const std::string& text) {
    ensure(definitions_.try_emplace(name, text).first->second == text,
           "a module has two different definitions of {}", name);
  }

  std::string outline(const Value& value) {
    std::string text = match(
        value->node, [](const Literal& node) { return std::to_string(node.value); },
        [&](const Read& node) {
          const Variable& variable = *node.variable;
          if (variable.storage == Storage::constant) define(variable.name, outline(variable.value));
          return variable.name;
        },
        [](const Binary& node) { return formatted("{}", node.op); },
        [&](const Call& node) {
          add(*node.callee);
          return node.callee->name;
        },
        [](const KernelName& node) { return node.kernel->name; },
        [](const auto&) { return std::string(); });
    text += '(';
    for (const Value& operand : operands_of(value)) text += outline(operand);
    return text += ')';
  }

  std::string outline(const Block& block) {
    std::string text = "{";
    for (const Statement& statement : block) {
      for (const Value& value : expressions_of(statement)) text += outline(value);
      for (const Block* inner : blocks_of(statement)) text += outline(*inner);
    }
    return text += '}';
  }

  std::set<const Function*> visited_;
  std::map<std::string, std::string> definitions_;
};

}  // namespace

void require_distinct_names(const std::vector<FunctionRef>& roots) {
  Names names;
  for (const FunctionRef& root : roots) names.add(*root);
}

}  // namespace mmagen::ir
