#include "emit/llvm/bitcode.hpp"

#include <llvm-c/BitWriter.h>
#include <memory>

#include "emit/llvm/body.hpp"
#include "ir/value.hpp"
#include "support/error.hpp"

namespace mmagen::lowering {
namespace {

using namespace ir;

void add_target_attributes(const Context& c, LLVMValueRef function, int wave) {
  const auto add = [&](LLVMAttributeRef attribute) {
    LLVMAddAttributeAtIndex(function, whole_function, attribute);
  };
  for (const char* name : {"convergent", "nounwind"}) add(c.attribute(name));
  add(c.attribute("target-cpu", c.target.name));
  if (c.target.vendor() == Vendor::amd)
    add(c.attribute("target-features", formatted("+wavefrontsize{}", wave)));
}

void add_launch_attributes(const Context& c, LLVMValueRef kernel, const LaunchShape& launch) {
  const auto add = [&](std::string_view name, std::string_view value) {
    LLVMAddAttributeAtIndex(kernel, whole_function, c.attribute(name, value));
  };
  const std::int64_t threads = evaluate(launch.threads);
  if (c.target.vendor() == Vendor::amd) {
    LLVMSetFunctionCallConv(kernel, LLVMAMDGPUKERNELCallConv);
    add("amdgpu-flat-work-group-size", formatted("1,{}", threads));
    if (launch.least_waves > 1) add("amdgpu-waves-per-eu", std::to_string(launch.least_waves));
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
  add_target_attributes(c, kernel, wave);
  add_launch_attributes(c, kernel, function.launch);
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

/// The module's name and the function's, then what tells overloads apart: qk_load_a_frag_bounded.
std::string symbol_of(const Module& module, const Function& function) {
  std::vector parts{module.name, function.name};
  const bool is_overloaded = function.name != "mma" && !function.name.starts_with("wgmma");
  for (const VariableRef& parameter : function.parameters) {
    if (parameter->fragment && is_overloaded) parts.push_back(parameter->fragment->name);
    if (parameter->name == "rows") parts.emplace_back("bounded");
  }
  return join(parts, "_");
}

/// Fragments and tiles are passed by address. An immediate has its default.
void add_library_function(const Context& c, const Module& module, const Function& function,
                          const std::string& symbol) {
  Bindings bindings;
  std::vector<const Variable*> passed;
  std::vector<LLVMTypeRef> types;
  for (const VariableRef& each : function.parameters) {
    if (each->storage == Storage::immediate) {
      bindings[each.get()] = c.number(c.type_of(each->type), evaluate(each->value));
      continue;
    }
    const bool is_tile = each->fragment && each->fragment->operand.place == Place::shared;
    passed.push_back(each.get());
    types.push_back(lives_in_memory(*each)
                        ? LLVMPointerTypeInContext(c.llvm, is_tile ? shared_space : 0)
                        : c.type_of(each->type));
  }
  LLVMValueRef defined = LLVMAddFunction(
      c.module, symbol.c_str(),
      LLVMFunctionType(c.type_of(function.result), types.data(), count_of(types), 0));
  add_target_attributes(c, defined, module.wave);
  LLVMAddAttributeAtIndex(defined, whole_function, c.attribute("alwaysinline"));
  for (unsigned i = 0; i < passed.size(); ++i) {
    bindings[passed[i]] = LLVMGetParam(defined, i);
    LLVMSetValueName2(bindings[passed[i]], passed[i]->name.data(), passed[i]->name.size());
  }
  LLVMPositionBuilderAtEnd(c.builder, LLVMAppendBasicBlockInContext(c.llvm, defined, "entry"));
  LLVMValueRef result = function.operation ? lower_operation(c, function, bindings)
                                           : lower_body(c, function, bindings);
  LLVMBuildRet(c.builder, function.result == Scalar::none ? nullptr : result);
}

}  // namespace

std::string bitcode_for(const std::vector<Module>& modules, Defines defines) {
  const Context context(*modules.front().target);
  std::map<std::string, std::string> owners;  // The module of each symbol.
  for (const Module& module : modules) {
    for (const FunctionRef& kernel : module.kernels) add_kernel(context, *kernel, module.wave);
    if (defines == Defines::kernels) continue;
    for (const FunctionRef& function : module.functions) {
      const auto [entry, is_new] = owners.emplace(symbol_of(module, *function), module.name);
      const auto& [symbol, owner] = *entry;
      if (owner != module.name)
        fail(Exit::refused, "{} and {} would both define {}; rename one", owner, module.name,
             symbol);
      if (is_new) add_library_function(context, module, *function, symbol);
    }
  }
  const std::unique_ptr<LLVMOpaqueMemoryBuffer, void (*)(LLVMMemoryBufferRef)> buffer(
      LLVMWriteBitcodeToMemoryBuffer(context.module), LLVMDisposeMemoryBuffer);
  return {LLVMGetBufferStart(buffer.get()), LLVMGetBufferSize(buffer.get())};
}

}  // namespace mmagen::lowering
