#include "emit/llvm/bitcode.hpp"

#include <llvm-c/BitWriter.h>

#include <memory>

#include "emit/llvm/body.hpp"
#include "ir/value.hpp"
#include "support/text.hpp"

namespace mmagen::lowering {
namespace {

using namespace ir;

void add_launch_attributes(const Context& c, LLVMValueRef kernel, const LaunchShape& launch,
                           int wave) {
  const auto add = [&](std::string_view name, std::string_view value) {
    LLVMAddAttributeAtIndex(kernel, whole_function, c.attribute(name, value));
  };
  const std::int64_t threads = evaluate(launch.threads);
  for (const char* name : {"convergent", "nounwind"})
    LLVMAddAttributeAtIndex(kernel, whole_function, c.attribute(name));
  add("target-cpu", c.target.name);
  if (c.target.vendor() == Vendor::amd) {
    LLVMSetFunctionCallConv(kernel, LLVMAMDGPUKERNELCallConv);
    add("amdgpu-flat-work-group-size", formatted("1,{}", threads));
    add("target-features", formatted("+wavefrontsize{}", wave));
    return;
  }
  LLVMSetFunctionCallConv(kernel, LLVMPTXKernelCallConv);
  add("nvvm.maxntid", std::to_string(threads));
  add("nvvm.minctasm", "1");
  if (const std::int64_t cluster = evaluate(launch.cluster); cluster > 1)
    add("nvvm.cluster_dim", formatted("{},1,1", cluster));
}

/// By value, as CUDA's `const __grid_constant__ CUtensorMap`.
void add_tensor_map_attributes(const Context& c, LLVMValueRef kernel, LLVMAttributeIndex index) {
  constexpr std::string_view byval = "byval";
  LLVMTypeRef bytes = LLVMArrayType2(c.integer(8), bits_of(Scalar::tensor_map) / 8);
  LLVMAddAttributeAtIndex(
      kernel, index,
      LLVMCreateTypeAttribute(c.llvm, LLVMGetEnumAttributeKindForName(byval.data(), byval.size()),
                              bytes));
  LLVMAddAttributeAtIndex(kernel, index, c.attribute("align", 64));
  LLVMAddAttributeAtIndex(kernel, index, c.attribute("nvvm.grid_constant", ""));
}

void add_kernel(const Context& c, const Function& function, int wave) {
  std::vector<LLVMTypeRef> types(function.parameters.size());
  std::ranges::transform(function.parameters, types.begin(),
                         [&](const VariableRef& each) { return c.type_of(each->type); });
  LLVMValueRef kernel = LLVMAddFunction(
      c.module, function.name.c_str(),
      LLVMFunctionType(LLVMVoidTypeInContext(c.llvm), types.data(), count_of(types), 0));
  add_launch_attributes(c, kernel, function.launch, wave);
  Bindings bindings;
  for (unsigned i = 0; i < types.size(); ++i) {
    const Variable& parameter = *function.parameters[i];
    bindings[&parameter] = LLVMGetParam(kernel, i);
    LLVMSetValueName2(bindings[&parameter], parameter.name.data(), parameter.name.size());
    if (parameter.type == Scalar::tensor_map) add_tensor_map_attributes(c, kernel, i + 1);
  }
  LLVMPositionBuilderAtEnd(c.builder, LLVMAppendBasicBlockInContext(c.llvm, kernel, "entry"));
  lower_body(c, function, std::move(bindings));
  LLVMBuildRetVoid(c.builder);
}

}  // namespace

std::string bitcode_for(const std::vector<Module>& modules) {
  const Context context(*modules.front().target);
  for (const Module& module : modules) {
    for (const FunctionRef& kernel : module.kernels) add_kernel(context, *kernel, module.wave);
  }
  const std::unique_ptr<LLVMOpaqueMemoryBuffer, void (*)(LLVMMemoryBufferRef)> buffer(
      LLVMWriteBitcodeToMemoryBuffer(context.module), LLVMDisposeMemoryBuffer);
  return {LLVMGetBufferStart(buffer.get()), LLVMGetBufferSize(buffer.get())};
}

}  // namespace mmagen::lowering
