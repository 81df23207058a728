#include "emit/cpp/placement.hpp"

#include <map>
#include <set>

#include "emit/cpp/code/function.hpp"
#include "emit/cpp/entry_points.hpp"
#include "support/error.hpp"

namespace mmagen::cpp {
namespace {

using namespace ir;
using Functions = std::vector<FunctionRef>;

/// An instruction whose wrapper is the same in every kernel.
bool is_common_instruction(const Function& function) {
  return function.side == Side::device && function.operation && function.owner.empty();
}

bool has_owner(const VariableRef& constant) { return !name_of_constant(*constant).owner.empty(); }

/// The other device functions that `root` needs, and itself if it is one.
Functions helpers_of(const FunctionRef& root) {
  Functions helpers = contents_of({root}).functions;
  std::erase_if(helpers, [](const FunctionRef& each) {
    return each->side != Side::device || is_common_instruction(*each);
  });
  return helpers;
}

/// Decides which of the kernels' helpers are printed once for several of them.
class Sharing {
 public:
  explicit Sharing(const std::vector<Functions>& of_each_kernel) {
    for (const Functions& helpers : of_each_kernel) {
      for (const FunctionRef& helper : helpers) {
        Group& group = groups_[definition_of(helper)];
        ++group.users;
        group.is_overloaded |= std::ranges::count(helpers, helper->name, &Function::name) > 1;
      }
    }
  }

  /// Adds `helper` to `shared` if it belongs there. Its callees must have been offered before.
  bool offer(const FunctionRef& helper, Functions& shared) {
    Group& group = groups_.at(definition_of(helper));
    if (group.is_shared) return true;
    // A kernel's own function hides every shared one of its name, so overloads stay together.
    if (group.users == 1 || group.is_overloaded ||
        std::ranges::count(shared, helper->name, &Function::name) != 0)
      return false;
    group.is_shared = std::ranges::all_of(helpers_of(helper), [&](const FunctionRef& callee) {
      return callee == helper || groups_.at(definition_of(callee)).is_shared;
    });
    if (group.is_shared) shared.push_back(helper);
    return group.is_shared;
  }

 private:
  /// Helpers with equal definitions.
  struct Group {
    int users = 0;
    bool is_overloaded = false;
    bool is_shared = false;
  };

  /// Equal for equal helpers: their text and their callees'. One that reads a kernel's constant
  /// equals no other kernel's, so its signature will do.
  const std::string& definition_of(const FunctionRef& helper) {
    const auto [entry, is_new] = definitions_.try_emplace(helper->signature());
    if (!is_new) return entry->second;
    const Contents contents = contents_of({helper});
    if (std::ranges::any_of(contents.constants, has_owner)) return entry->second = entry->first;
    Writer out;
    for (const FunctionRef& each : contents.functions) {
      if (!is_common_instruction(*each)) print_function(out, *each, {});
    }
    return entry->second = out.text();
  }

  std::map<std::string, std::string> definitions_;  ///< By signature.
  std::map<std::string, Group> groups_;             ///< By definition.
};

Definitions& definitions_in(Placement& placement, std::string_view owner) {
  if (owner.empty()) return placement.shared;
  const auto found = std::ranges::find_if(
      placement.kernels, [&](const KernelNamespace& each) { return each.kernel->owner == owner; });
  ensure(found != placement.kernels.end(), "no kernel has the namespace {}", owner);
  return found->own;
}

void place_host_functions(Placement& placement, const Contents& contents) {
  Functions owned = contents.functions;
  std::erase_if(owned, [](const FunctionRef& each) {
    return each->side != Side::host || each->owner.empty();
  });
  std::set<std::string> needed;
  for (const FunctionRef& function : contents_of(owned).functions)
    needed.insert(function->signature());
  for (const FunctionRef& function : contents.functions) {
    if (function->side != Side::host) continue;
    (needed.contains(function->signature()) ? definitions_in(placement, function->owner).host
                                            : placement.launcher)
        .push_back(function);
  }
}

}  // namespace

Placement place_definitions(const Module& module, const Contents& contents) {
  Placement placement;
  for (const FunctionRef& kernel : module.kernels) {
    ensure(!kernel->owner.empty(), "{} has no namespace", kernel->name);
    placement.kernels.push_back({kernel});
  }
  for (const VariableRef& constant : own_constants(contents))
    definitions_in(placement, name_of_constant(*constant).owner).constants.push_back(constant);
  for (const FunctionRef& function : contents.functions) {
    if (function->side == Side::both)
      definitions_in(placement, function->owner).anywhere.push_back(function);
    if (is_common_instruction(*function)) placement.shared.device.push_back(function);
  }
  std::vector<Functions> helpers(module.kernels.size());
  std::ranges::transform(module.kernels, helpers.begin(), helpers_of);
  Sharing sharing(helpers);
  for (std::size_t i = 0; auto& [kernel, own] : placement.kernels) {
    for (const FunctionRef& helper : helpers[i++]) {
      if (!sharing.offer(helper, placement.shared.device)) own.device.push_back(helper);
    }
  }
  place_host_functions(placement, contents);
  return placement;
}

}  // namespace mmagen::cpp
