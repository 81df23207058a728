#include "toolchain/backend.hpp"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/ErrorHandling.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Support/ErrorHandling.h>
#include <cstdio>
#include <mutex>

#include "support/error.hpp"
#include "support/system/cleanup.hpp"
#include "support/version.hpp"
#include "toolchain/code_object.hpp"

namespace mmagen {
namespace {

using Buffer = std::unique_ptr<LLVMOpaqueMemoryBuffer, void (*)(LLVMMemoryBufferRef)>;

constexpr Version newest_ptx_in_llvm{9, 0};

std::string taken(char* message) {
  const std::unique_ptr<char, void (*)(char*)> owner(message, LLVMDisposeMessage);
  return message == nullptr ? "" : message;
}

void register_back_ends() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
  LLVMInitializeAMDGPUAsmParser();
  // LLVM is built without exceptions, so this cannot unwind.
  LLVMInstallFatalErrorHandler([](const char* reason) {
    std::fputs(formatted("mmagen: this is a bug in mmagen: LLVM gave up: {}\n", reason).c_str(),
               stderr);
    clean_up_and_exit(Exit::bug);
  });
  llvm::install_bad_alloc_error_handler(
      [](void* /*data*/, const char* /*reason*/, bool /*report*/) {
        std::fputs("mmagen: out of memory; compile fewer specs at a time, or lower -j\n", stderr);
        clean_up_and_exit(Exit::environment);
      });
}

void keep_errors(LLVMDiagnosticInfoRef info, void* errors) {
  if (LLVMGetDiagInfoSeverity(info) != LLVMDSError) return;
  *static_cast<std::string*>(errors) += taken(LLVMGetDiagInfoDescription(info)) + "\n";
}

void optimize(LLVMModuleRef module, LLVMTargetMachineRef machine) {
  const std::unique_ptr<LLVMOpaquePassBuilderOptions, void (*)(LLVMPassBuilderOptionsRef)> options(
      LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  // The IR says which loops to unroll.
  LLVMPassBuilderOptionsSetLoopUnrolling(options.get(), 0);
  LLVMPassBuilderOptionsSetLoopVectorization(options.get(), 0);
  ensure(LLVMRunPasses(module, "default<O2>", machine, options.get()) == nullptr,
         "LLVM has no default pipeline");
}

std::string features_for(const Target& target, Version ptx) {
  if (target.vendor() == Vendor::amd) return "";
  return "+ptx" + replace_all(to_text(std::min(ptx, newest_ptx_in_llvm)), ".", "");
}

/// Only for code generation. IR with this flag would not link with IR that has another version.
void set_code_object_version(LLVMModuleRef module, const Target& target) {
  constexpr std::string_view flag = "amdhsa_code_object_version";
  LLVMValueRef version = LLVMConstInt(LLVMInt32TypeInContext(LLVMGetModuleContext(module)),
                                      static_cast<unsigned>(100 * code_object_version(target)), 0);
  LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorError, flag.data(), flag.size(),
                    LLVMValueAsMetadata(version));
}

}  // namespace

void start_llvm() {
  static std::once_flag started;
  std::call_once(started, register_back_ends);
}

std::vector<std::string> llc_steps(const Target& target, Version ptx) {
  std::vector steps{
      formatted("Compile with: llc -mcpu={} {}", target,
                target.vendor() == Vendor::amd
                    ? formatted("--amdhsa-code-object-version={}", code_object_version(target))
                    : "-mattr=" + features_for(target, ptx))};
  if (ptx > newest_ptx_in_llvm)
    steps.push_back(
        formatted("Then raise the PTX's .version to {}, which llc 22 cannot write.", ptx));
  return steps;
}

Backend::Backend(const std::string& bitcode, const Target& target, Version ptx)
    : target_(target),
      ptx_(ptx),
      context_(LLVMContextCreate(), LLVMContextDispose),
      machine_(nullptr, LLVMDisposeTargetMachine) {
  start_llvm();
  LLVMContextSetDiagnosticHandler(context_.get(), keep_errors, errors_.get());
  const Buffer buffer(
      LLVMCreateMemoryBufferWithMemoryRange(bitcode.data(), bitcode.size(), "mmagen", 0),
      LLVMDisposeMemoryBuffer);
  const bool parsed = LLVMParseBitcodeInContext2(context_.get(), buffer.get(), &module_) == 0;
  ensure(parsed, "LLVM cannot read the bitcode: {}", *errors_);

  const char* triple = LLVMGetTarget(module_);
  LLVMTargetRef back_end = nullptr;
  ensure(LLVMGetTargetFromTriple(triple, &back_end, nullptr) == 0, "LLVM has no back end for {}",
         triple);
  machine_.reset(LLVMCreateTargetMachine(back_end, triple, target.name.c_str(),
                                         features_for(target, ptx).c_str(), LLVMCodeGenLevelDefault,
                                         LLVMRelocPIC, LLVMCodeModelDefault));
  const std::unique_ptr<LLVMOpaqueTargetData, void (*)(LLVMTargetDataRef)> layout(
      LLVMCreateTargetDataLayout(machine_.get()), LLVMDisposeTargetData);
  LLVMSetModuleDataLayout(module_, layout.get());

  char* message = nullptr;
  const bool valid = LLVMVerifyModule(module_, LLVMReturnStatusAction, &message) == 0;
  ensure(valid, "invalid LLVM IR: {}", taken(message));
  optimize(module_, machine_.get());
}

std::string Backend::ir() const {
  std::string head = formatted("; {}\n", generated_notice());
  for (const std::string& step : llc_steps(target_, ptx_)) head += formatted("; {}\n", step);
  return head + taken(LLVMPrintModuleToString(module_));
}

std::string Backend::emit(LLVMCodeGenFileType type) const {
  // Code generation changes the module.
  const std::unique_ptr<LLVMOpaqueModule, void (*)(LLVMModuleRef)> copy(LLVMCloneModule(module_),
                                                                        LLVMDisposeModule);
  if (target_.vendor() == Vendor::amd) set_code_object_version(copy.get(), target_);
  char* message = nullptr;
  LLVMMemoryBufferRef output = nullptr;
  const bool failed =
      LLVMTargetMachineEmitToMemoryBuffer(machine_.get(), copy.get(), type, &message, &output) != 0;
  const Buffer buffer(output, LLVMDisposeMemoryBuffer);
  ensure(!failed && errors_->empty(), "LLVM cannot compile for {}: {}{}", target_, taken(message),
         *errors_);
  return {LLVMGetBufferStart(output), LLVMGetBufferSize(output)};
}

std::string Backend::assembly() const {
  std::string text = emit(LLVMAssemblyFile);
  if (ptx_ <= newest_ptx_in_llvm) return text;
  return replace_all(std::move(text), formatted(".version {}", newest_ptx_in_llvm),
                     formatted(".version {}", ptx_));
}

std::string Backend::object() const { return emit(LLVMObjectFile); }

}  // namespace mmagen
