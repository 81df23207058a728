#include "generate/compile.hpp"

#include "catalog/names/other_targets.hpp"
#include "emit/cpp/source.hpp"
#include "emit/llvm/bitcode.hpp"
#include "emit/mlir/module.hpp"
#include "ir/contents.hpp"
#include "ir/meaning.hpp"
#include "ir/value.hpp"
#include "ir/verify.hpp"
#include "kernels/gemm/module.hpp"
#include "kernels/headers/mma/mma_module.hpp"
#include "kernels/headers/tile/module.hpp"
#include "support/overloaded.hpp"
#include "support/warning.hpp"
#include "toolchain/assembler.hpp"
#include "toolchain/backend.hpp"
#include "toolchain/code_object.hpp"
#include "toolchain/external.hpp"
#include "toolchain/tools.hpp"
#include "toolchain/wait_states.hpp"

namespace mmagen {
namespace {

using Modules = std::vector<ir::Module>;

Version ptx_for(const Modules& modules) {
  return std::ranges::max_element(modules, {}, &ir::Module::min_ptx)->min_ptx;
}

Backend backend_for(const Modules& modules,
                    lowering::Defines defines = lowering::Defines::kernels) {
  return {lowering::bitcode_for(modules, defines), *modules.front().target, ptx_for(modules)};
}

std::string source_with_probes(const Modules& modules) {
  std::vector<cpp::SpecModules> specs;
  for (const ir::Module& module : modules) {
    if (module.wave != modules.front().wave) {
      fail(
          Exit::usage,
          "clang compiles a file for one wave size, and {} and {} differ; use --name or --via llvm",
          modules.front().name, module.name);
    }
    specs.push_back({{module}});
  }
  return cpp::source_file(specs, /*with_probes=*/true);
}

std::vector<std::string> kernel_names(const Modules& modules) {
  std::vector<std::string> names;
  for (const ir::Module& module : modules)
    std::ranges::copy(texts(module.kernels, &ir::Function::name), std::back_inserter(names));
  return names;
}

bool has_wgmma_from_registers(const ir::Module& module) {
  return std::ranges::any_of(ir::contents_of(module.kernels).functions, [](const auto& function) {
    const std::optional<ir::Operation>& operation = function->operation;
    return operation && operation->meaning == ir::Meaning::wgmma &&
           operation->instruction->form.a_from == Place::registers;
  });
}

void warn_of_faulty_ptxas(const Modules& modules, const Target& gpu) {
  if (std::ranges::none_of(modules, has_wgmma_from_registers)) return;
  const Version release = release_of(find_cuda_tool("ptxas", gpu, ptx_for(modules)));
  if (const std::optional<std::string> fault = wgmma_fault_of(release)) warn_once(*fault);
}

Compiled compile_for_nvidia(const Modules& modules, const CompileOptions& options) {
  const Target& target = *modules.front().target;
  const std::string ptx = options.route == Route::llvm
                              ? backend_for(modules).assembly()
                              : compile_cuda(source_with_probes(modules), target, ptx_for(modules),
                                             kernel_names(modules));
  if (!options.binary) return {ptx};
  const bool has_many_kernels = std::ranges::any_of(
      modules, [](const ir::Module& each) { return each.launcher && each.kernels.size() > 3; });
  const Target& gpu = options.gpu != nullptr ? *options.gpu : target;
  warn_of_faulty_ptxas(modules, gpu);
  Cubin cubin = assemble_ptx(ptx, gpu, ptx_for(modules), has_many_kernels);
  return {ptx, std::move(cubin.binary), std::move(cubin.reports)};
}

Compiled compile_for_amd(const Modules& modules, const CompileOptions& options) {
  const Target& target = *modules.front().target;
  const bool needs_mending = contains(amd_gpus_of(target), find_target("gfx950"));
  const auto mended = [&](const std::string& assembly) {
    return needs_mending ? with_missing_wait_states(assembly) : assembly;
  };
  Compiled compiled;
  if (options.route == Route::llvm) {
    const Backend backend = backend_for(modules);
    compiled.assembly = mended(backend.assembly());
    if (options.binary) {
      compiled.binary = link_hsaco(needs_mending ? assemble_with_llvm(compiled.assembly, target)
                                                 : backend.object());
    }
  } else {
    const int wave = modules.front().wave;
    compiled.assembly = mended(compile_hip(source_with_probes(modules), target, wave));
    if (options.binary)
      compiled.binary = link_hsaco(assemble_amdgcn(compiled.assembly, target, wave));
  }
  compiled.reports = reports_from_amdgcn(compiled.assembly);
  return compiled;
}

/// With the names of a target that has the instruction, if any does.
ir::Module stand_in_for_mma(const Spec& spec) {
  for (const Target* target : all_targets()) {
    if (representatives(*target, spec.request).empty()) continue;
    const Resolution elsewhere = resolve(spec, *target);
    if (elsewhere.impossible() == nullptr)
      return kernels::mma_module(spec, elsewhere.instruction());
  }
  return kernels::stand_in_mma_module(spec);
}

/// With the names of a target that can serve it or, failing that, of the nearest tile.
ir::Module stand_in_for_tile(const Spec& spec, const Spec& nearest) {
  for (const Target* target : all_targets()) {
    if (const Resolution elsewhere = resolve(spec, *target); elsewhere.tile() != nullptr)
      return kernels::tile_module(spec, *elsewhere.tile());
  }
  return kernels::tile_module(spec, plan_tile(nearest, *nearest.targets.front()));
}

/// With the entry points of a target that can serve it, if any can.
ir::Module stand_in_for_gemm(const Spec& spec) {
  Spec untuned = spec;
  untuned.tuning = {};
  for (const Target* target : all_targets()) {
    if (const Resolution elsewhere = resolve(untuned, *target); elsewhere.impossible() == nullptr)
      return kernels::stand_in_gemm_module(spec, module_for(elsewhere));
  }
  return kernels::stand_in_gemm_module(spec, {});
}

/// A compiler sees only static shared memory.
void add_dynamic_shared(std::vector<KernelReport>& reports, const Modules& modules) {
  for (const ir::Module& module : modules) {
    for (const ir::FunctionRef& kernel : module.kernels) {
      const auto report = std::ranges::find(reports, kernel->name, &KernelReport::kernel);
      if (report != reports.end())
        report->shared_bytes += static_cast<int>(ir::evaluate(kernel->launch.shared_bytes));
    }
  }
}

}  // namespace

ir::Module module_for(const Resolution& resolution) {
  const Spec& spec = resolution.spec;
  ir::Module module = match(
      resolution.outcome,
      [&](const Instruction& instruction) { return kernels::mma_module(spec, instruction); },
      [&](const GemmPlan& plan) { return kernels::gemm_module(spec, plan); },
      [&](const TilePlan& plan) { return kernels::tile_module(spec, plan); },
      [&](const Impossible& impossible) {
        if (spec.op == Op::tile) return stand_in_for_tile(spec, impossible.nearest);
        return spec.op == Op::gemm ? stand_in_for_gemm(spec) : stand_in_for_mma(spec);
      });
  ir::verify(module);
  return module;
}

void require_tools(const Target& target, Version ptx, const CompileOptions& options) {
  const bool from_source = options.route == Route::source;
  if (target.vendor() == Vendor::amd) {
    if (from_source) find_llvm_tool("clang");
  } else {
    if (from_source) find_cuda_tool("nvcc", target, ptx);
    find_cuda_tool("ptxas", options.gpu != nullptr ? *options.gpu : target, ptx);
  }
}

Compiled compile(const Modules& modules, const CompileOptions& options) {
  const bool amd = modules.front().target->vendor() == Vendor::amd;
  Compiled compiled = (amd ? compile_for_amd : compile_for_nvidia)(modules, options);
  add_dynamic_shared(compiled.reports, modules);
  return compiled;
}

std::string llvm_ir_for(const Modules& modules) {
  return backend_for(modules, lowering::Defines::functions_too).ir();
}

std::string mlir_for(const Modules& modules) {
  return mlir::source_file(modules, llc_steps(*modules.front().target, ptx_for(modules)));
}

}  // namespace mmagen
