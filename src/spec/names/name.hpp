// A spec's name goes into generated code as it is, so it must be safe there.
#pragma once

#include <map>
#include <set>
#include <string>

#include "spec/spec.hpp"

namespace mmagen {

constexpr std::string_view name_pattern = "^[A-Za-z][A-Za-z0-9_]*$";

/// The default name of a spec that gives none.
std::string name_for(const Spec& spec);
/// Refuses a name that is no identifier, or that the generated code could not define.
void check_name(const std::string& name);

/// The global names that the specs of one output define.
class Symbols {
 public:
  /// Refuses a spec that could define what an earlier one does.
  void add(const Spec& spec);

 private:
  std::set<std::string> exact_;
  std::set<std::string> gemms_;
  /// Maps a name that a later gemm must not take to the earlier spec's name with which that gemm's
  /// symbols could clash.
  std::map<std::string, std::string> taken_from_;
};

}  // namespace mmagen
