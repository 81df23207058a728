// LLVM's optimiser and its NVPTX and AMDGPU back ends, in this process.
#pragma once

#include <llvm-c/TargetMachine.h>

#include <memory>
#include <string>
#include <vector>

#include "catalog/target.hpp"

namespace mmagen {

/// Registers the back ends, the first time.
void start_llvm();

/// Lines for the top of a file: how to compile its LLVM IR with `llc`.
std::vector<std::string> llc_steps(const Target& target, Version ptx);

class Backend {
 public:
  /// Reads, verifies and optimises the bitcode. `ptx` is the version to write, on NVIDIA.
  Backend(const std::string& bitcode, const Target& target, Version ptx);

  /// Text that `llc` compiles; its first lines say how.
  [[nodiscard]] std::string ir() const;
  /// PTX, or AMD's assembly.
  [[nodiscard]] std::string assembly() const;
  /// AMD's relocatable object.
  [[nodiscard]] std::string object() const;

 private:
  [[nodiscard]] std::string emit(LLVMCodeGenFileType type) const;

  const Target& target_;
  Version ptx_;
  std::unique_ptr<std::string> errors_ = std::make_unique<std::string>();
  std::unique_ptr<LLVMOpaqueContext, void (*)(LLVMContextRef)> context_;
  std::unique_ptr<LLVMOpaqueTargetMachine, void (*)(LLVMTargetMachineRef)> machine_;
  LLVMModuleRef module_ = nullptr;  ///< The context owns it.
};

}  // namespace mmagen
