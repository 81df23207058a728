// Walks over the IR.
#pragma once

#include <functional>
#include <vector>

#include "ir/ir.hpp"

namespace mmagen::ir {

std::vector<Value> operands_of(const Value& value);
/// The expressions of the statement itself, not those of the blocks inside it.
std::vector<Value> expressions_of(const Statement& statement);
std::vector<const Block*> blocks_of(const Statement& statement);

/// What some functions need, themselves included: each once, and after what it needs in turn.
struct Contents {
  std::vector<VariableRef> constants;
  std::vector<FunctionRef> functions;
};
Contents contents_of(const std::vector<FunctionRef>& roots,
                     const std::vector<VariableRef>& constants = {});

/// A constant's name, apart from the kernel namespace that it is in, if any.
struct ConstantName {
  std::string_view owner;
  std::string_view name;
};
ConstantName name_of_constant(const Variable& constant);

/// Whether the kernel waits for prior grids, and so may be launched before they end.
bool starts_early(const Function& kernel);
/// Whether the function hands `variable`, through any calls, to an operation of this meaning.
bool hands_to(const Function& function, const Variable& variable, Meaning meaning);
/// The local variables that its body reads but does not declare, in the order of their first
/// use.
std::vector<VariableRef> free_variables(const Function& function);

/// Whether the body of `function` names `variable`.
bool uses(const Function& function, const Variable& variable);
/// Whether it, or a function that it calls, names a field of the launcher's arguments.
bool reads_fields(const Function& function);

}  // namespace mmagen::ir
