#include "emit/cpp/gemm.hpp"

#include "catalog/names/other_targets.hpp"
#include "emit/cpp/code/expression.hpp"
#include "emit/cpp/code/function.hpp"
#include "emit/cpp/entry_points.hpp"
#include "emit/cpp/guard.hpp"
#include "emit/cpp/placement.hpp"
#include "emit/cpp/templates.hpp"
#include "ir/meaning.hpp"
#include "ir/ops/host.hpp"
#include "ir/value.hpp"
#include "support/error.hpp"

namespace mmagen::cpp {
namespace {

using namespace ir;

struct Part {
  const Module* module = nullptr;
  Contents contents;
  std::string guard;  ///< True in the device passes that get its kernels.
  Placement placement = place_definitions(*module, contents);
};
/// The modules of one vendor, best first.
using Parts = std::vector<Part>;

bool any_has(const Parts& parts, Meaning meaning) {
  return std::ranges::any_of(
      parts, [&](const Part& part) { return has_operation(part.contents, meaning); });
}

bool has_tensor_maps(const Parts& parts) {
  return any_has(parts, Meaning::encode_tensor_map) ||
         any_has(parts, Meaning::encode_unpacking_map) ||
         any_has(parts, Meaning::encode_halves_map);
}

/// The passes whose GPU has the module's instructions and enough shared memory for its kernels.
std::string guard_where_it_fits(const Module& module) {
  std::int64_t needed = 0;
  for (const FunctionRef& kernel : module.kernels)
    needed = std::max(needed, evaluate(kernel->launch.shared_bytes));
  std::vector<std::string> tests;
  for (const Target* later : all_targets()) {
    if (later != module.target && module.target->covers(*later) && later->shared_bytes < needed)
      add_once(tests, formatted("__CUDA_ARCH__ != {}0", later->sm));
  }
  const std::string guard = guard_for(*module.target, module.wave);
  return tests.empty() ? guard : formatted("({}) && \\\n    {}", guard, join(tests, " && "));
}

/// A pass can suit several of NVIDIA's targets, and takes the first.
void print_choice_of_pass(Writer& out, Parts& parts) {
  out.blank();
  out.comment("Each device pass compiles the best target that its GPU can run.");
  for (Part& part : parts) {
    const Module& module = *part.module;
    const std::string macro = formatted("MMAGEN_{}_FOR_{}", module.name, *module.target);
    out.verbatim(formatted("#{} {}\n#define {}", &part == &parts.front() ? "if" : "elif",
                           guard_where_it_fits(module), macro));
    part.guard = formatted("defined({})", macro);
  }
  out.verbatim("#endif");
}

void add_fragments(std::map<std::string, FragmentRef>& fragments, const Variable& variable) {
  if (variable.fragment) fragments.emplace(variable.fragment->name, variable.fragment);
}

void add_fragments(std::map<std::string, FragmentRef>& fragments, const Block& block) {
  for (const Statement& statement : block) {
    if (const auto* declared = std::get_if<Declare>(&statement.node))
      add_fragments(fragments, *declared->variable);
    for (const Block* inner : blocks_of(statement)) add_fragments(fragments, *inner);
  }
}

/// A kernel needs only their registers.
void print_fragments(Writer& out, const Contents& contents) {
  std::map<std::string, FragmentRef> fragments;
  for (const FunctionRef& function : contents.functions) {
    for (const VariableRef& parameter : function->parameters) add_fragments(fragments, *parameter);
    add_fragments(fragments, function->body);
  }
  for (const auto& [name, fragment] : fragments) {
    out.line(formatted("struct {} {{ {} regs[{}]; }};", name, register_for(fragment->operand.type),
                       fragment->operand.registers()));
  }
}

/// In relocatable device code ptxas ignores setmaxnreg, which it says only with -v, and may
/// serialise wgmma.
void print_rdc_warning(Writer& out, const Part& part) {
  const auto has = [&](Meaning meaning) {
    return std::ranges::any_of(part.contents.functions, [&](const FunctionRef& function) {
      return function->operation && function->operation->meaning == meaning;
    });
  };
  if (!has(Meaning::wgmma) && !has(Meaning::tcgen05_mma)) return;
  out.verbatim(
      formatted("#if defined(__CUDACC_RDC__) || defined(__CLANG_RDC__)\n"
                "#warning \"with -rdc=true the kernels of {} {}; compile "
                "this file without it, or use the embedded form (mmagen --emit embedded)\"\n#endif",
                part.module->name,
                has(Meaning::wgmma) ? "spill, or their wgmma is serialised" : "may spill"));
}

void in_namespace(Writer& out, const std::string& name, const std::function<void()>& body) {
  out.blank();
  out.line(formatted("namespace {} {{", name));
  body();
  out.blank();
  out.line("}  // namespace " + name);
}

void print_functions(Writer& out, const std::vector<FunctionRef>& functions,
                     const Dialect& dialect) {
  for (const FunctionRef& function : functions) print_function(out, *function, dialect);
}

/// What every pass sees. The host's needs it for the launcher.
void print_unguarded(Writer& out, const Definitions& definitions, const Dialect& dialect) {
  out.blank();
  print_constants(out, definitions.constants, dialect.within);
  print_functions(out, definitions.anywhere, dialect);
  out.blank();
}

void print_shared_code(Writer& out, const Part& part) {
  const Module& module = *part.module;
  print_unguarded(out, part.placement.shared, {});
  out.verbatim("#if " + part.guard);
  print_rdc_warning(out, part);
  print_fragments(out, part.contents);
  print_functions(out, part.placement.shared.device, {});
  out.blank();
  if (module.target->waves.size() > 1) {
    out.verbatim(formatted("#elif {}\n#error \"{}\"", guard_for_gpu(*module.target),
                           wrong_wave_message(module.name, module.wave)));
  }
  out.verbatim("#endif");
}

void print_kernel(Writer& out, const Part& part, const KernelNamespace& code, bool c_linkage) {
  const Function& kernel = *code.kernel;
  const Dialect dialect{.c_linkage = c_linkage, .within = kernel.owner};
  print_unguarded(out, code.own, dialect);
  out.verbatim("#if " + part.guard);
  print_functions(out, code.own.device, dialect);
  print_function(out, kernel, dialect);
  out.blank();
  out.verbatim("#else");
  out.comment("For the host and other GPUs. The launcher knows a stand-in by its launch bound.");
  ensure(evaluate(kernel.launch.threads) > 1, "{} looks like its stand-in", kernel.name);
  const bool is_amd = part.module->target->vendor() == Vendor::amd;
  print_stand_in(out, kernel, dialect, is_amd ? "__builtin_trap();" : "__trap();");
  out.verbatim("#endif");
}

void print_device_code(Writer& out, const Part& part, bool c_linkage) {
  print_shared_code(out, part);
  for (const KernelNamespace& code : part.placement.kernels)
    in_namespace(out, code.kernel->owner, [&] { print_kernel(out, part, code, c_linkage); });
}

/// The templates write `gpu` where the runtimes' names have `cuda` or `hip`.
void print_runtime_helpers(Writer& out, const Parts& parts, Vendor vendor) {
  const bool is_amd = vendor == Vendor::amd;
  const auto print = [&](const std::string& text) {
    out.blank();
    out.verbatim(replace_all(text, "gpu", is_amd ? "hip" : "cuda"));
  };
  print(std::string(templates::runtime_host));
  if (any_has(parts, Meaning::wait_for_prior_grids))
    print(std::string(templates::runtime_early_launch));
  if (any_has(parts, Meaning::count_multiprocessors)) {
    print(substitute(templates::runtime_multiprocessors,
                     {{"attribute", is_amd ? "hipDeviceAttributeMultiprocessorCount"
                                           : "cudaDevAttrMultiProcessorCount"}}));
  }
  if (has_tensor_maps(parts)) {
    print(substitute(templates::tensor_map,
                     {{"find_encoder", std::string(templates::runtime_encoder)}}));
  }
  if (any_has(parts, Meaning::encode_unpacking_map)) print(std::string(templates::unpacking_map));
  if (any_has(parts, Meaning::encode_halves_map)) print(std::string(templates::halves_map));
}

void print_host_code(Writer& out, const Part& part, bool is_last) {
  const Module& module = *part.module;
  const auto print_all = [&](const std::vector<FunctionRef>& functions) {
    for (const FunctionRef& function : functions) {
      print_function(
          out, *function,
          {.arguments_type = arguments_type_for(module, *function), .within = function->owner});
    }
  };
  print_all(part.placement.shared.host);
  for (const KernelNamespace& code : part.placement.kernels) {
    if (!code.own.host.empty())
      in_namespace(out, code.kernel->owner, [&] { print_all(code.own.host); });
  }
  print_all(part.placement.launcher);
  if (is_last) return;
  out.blank();
  out.open("static bool runs_here()");
  out.line(formatted("return {};", expression_text(ops::prepare_kernel(module.kernels.front()))));
  out.close();
}

std::string scope_of(const Module& module) {
  return formatted("{}_detail::{}", module.name, identifier_of(*module.target));
}

void print_includes(Writer& out, const Parts& parts, Vendor vendor) {
  if (vendor == Vendor::amd) {
    out.verbatim(
        "#if !defined(__HIP_DEVICE_COMPILE__) || defined(__CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__)\n"
        "#include <hip/hip_runtime.h>\n#include <type_traits>\n#endif");
    out.verbatim(templates::probe_prelude);
    return;
  }
  if (has_tensor_maps(parts)) out.verbatim("#include <cuda.h>");
  out.verbatim("#include <cuda_runtime.h>\n#include <type_traits>");
}

Parts parts_for(const std::vector<Module>& modules, Vendor vendor) {
  Parts parts;
  for (const Module* module : best_first(modules)) {
    if (module->target->vendor() == vendor)
      parts.push_back(
          {module, contents_of_gemm(*module), guard_for(*module->target, module->wave)});
  }
  return parts;
}

void print_for_vendor(Writer& out, const std::vector<Module>& modules, Vendor vendor) {
  const std::string detail = modules.front().name + "_detail";
  Parts parts = parts_for(modules, vendor);
  if (parts.empty()) {
    out.comment(formatted("There are no kernels for {}'s GPUs.", vendor));
    print_entry_points(out, modules, {}, detail + "::");
    return;
  }
  print_includes(out, parts, vendor);
  if (parts.size() > 1 && vendor == Vendor::nvidia) print_choice_of_pass(out, parts);
  for (const Part& part : parts) {
    in_namespace(out, scope_of(*part.module),
                 [&] { print_device_code(out, part, /*c_linkage=*/parts.size() == 1); });
  }
  out.blank();
  if (vendor == Vendor::amd) out.verbatim("#if !defined(__HIP_DEVICE_COMPILE__)");
  in_namespace(out, detail, [&] { print_runtime_helpers(out, parts, vendor); });
  std::vector<Choice> choices;
  for (const Part& part : parts) {
    const std::string scope = scope_of(*part.module);
    in_namespace(out, scope, [&] { print_host_code(out, part, &part == &parts.back()); });
    choices.push_back({part.module, scope + "::", scope + "::runs_here()"});
  }
  print_entry_points(out, modules, choices, detail + "::");
  if (vendor == Vendor::amd) out.verbatim("#endif");
}

}  // namespace

void print_gemm(Writer& out, const std::vector<Module>& modules) {
  const std::string& name = modules.front().name;
  print_decls(out, modules);
  in_namespace(out, name + "_detail", [&] {
    out.blank();
    print_statuses(out);
  });
  print_error_function(out, name);
  if (best_first(modules).empty()) {
    print_entry_points(out, modules, {}, name + "_detail::");
    return;
  }
  out.blank();
  out.verbatim("#if defined(__HIP__)");
  print_for_vendor(out, modules, Vendor::amd);
  out.blank();
  out.verbatim("#else  // CUDA");
  print_for_vendor(out, modules, Vendor::nvidia);
  out.verbatim("#endif");
}

}  // namespace mmagen::cpp
