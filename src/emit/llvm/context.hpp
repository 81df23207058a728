#pragma once

#include <llvm-c/Core.h>

#include <string>
#include <vector>

#include "ir/ir.hpp"

namespace mmagen::lowering {

constexpr unsigned global_space = 1;
constexpr unsigned shared_space = 3;

/// The LLVM module being built, and the types in it.
class Context {
 public:
  explicit Context(const Target& gpu);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  const Target& target;
  LLVMContextRef llvm;
  LLVMModuleRef module;
  LLVMBuilderRef builder;

  [[nodiscard]] LLVMTypeRef integer(int bits) const;
  [[nodiscard]] LLVMTypeRef type_of(ir::Type type) const;
  [[nodiscard]] LLVMTypeRef type_of(const ir::Vector& vector) const;
  /// What the variable's storage holds: an array, or one scalar.
  [[nodiscard]] LLVMTypeRef storage_of(const ir::Variable& variable) const;
  /// A real type takes its bits.
  [[nodiscard]] LLVMValueRef number(LLVMTypeRef type, std::int64_t value) const;

  [[nodiscard]] LLVMBasicBlockRef new_block(const std::string& name) const;
  /// A stack slot, which LLVM turns into registers.
  [[nodiscard]] LLVMValueRef new_local(LLVMTypeRef type, const std::string& name) const;
  [[nodiscard]] LLVMValueRef new_shared(LLVMTypeRef type, const std::string& name) const;
  [[nodiscard]] LLVMValueRef element_address(LLVMTypeRef element, LLVMValueRef base,
                                             LLVMValueRef index) const;

  [[nodiscard]] LLVMAttributeRef attribute(std::string_view name, std::uint64_t value = 0) const;
  [[nodiscard]] LLVMAttributeRef attribute(std::string_view name, std::string_view value) const;
};

/// LLVM's index for the attributes of a function or a call as a whole.
constexpr auto whole_function = static_cast<LLVMAttributeIndex>(LLVMAttributeFunctionIndex);

template <class T>
unsigned count_of(const std::vector<T>& items) {
  return static_cast<unsigned>(items.size());
}

}  // namespace mmagen::lowering
