// The structs of a header's fragments. Equal fragments of different specs are one struct.
#pragma once

#include <string>
#include <vector>

#include "emit/cpp/code/writer.hpp"
#include "ir/ir.hpp"

namespace mmagen::cpp {

class FragmentTypes {
 public:
  /// They go in a namespace of their own inside the first spec's, so that argument-dependent lookup
  /// never finds one spec's functions from another's.
  explicit FragmentTypes(const std::string& first_spec) : scope_(first_spec + "::types") {}

  /// The struct's qualified name. `target` is null where the spec is not supported.
  std::string add(const ir::FragmentRef& fragment, const Target* target);
  /// Inside the first spec's namespace.
  void print(Writer& out) const;

 private:
  struct Type {
    std::string name;
    ir::FragmentRef fragment;
    const Target* target = nullptr;
  };

  std::string scope_;
  std::vector<Type> types_;
};

}  // namespace mmagen::cpp
