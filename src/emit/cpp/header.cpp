#include "emit/cpp/header.hpp"

#include "catalog/other_targets.hpp"
#include "emit/cpp/function.hpp"
#include "emit/cpp/merge.hpp"
#include "emit/cpp/templates.hpp"
#include "ir/contents.hpp"
#include "support/text.hpp"

namespace mmagen::cpp {
namespace {

using namespace ir;

const Dialect portable{.portable = true};

/// The last two are for HIP's other GPUs, and for the rest.
std::vector<Pass> passes_for(std::vector<Pass> passes) {
  // sm_121a has both sm_120f's code and sm_121's, and only a pass for sm_121f gives it both.
  for (const Target* target : all_targets()) {
    const auto is_its_family = [&](const Pass& pass) {
      return pass.target->reach == Reach::family && pass.target->covers(*target);
    };
    const auto is_its_gpu = [&](const Pass& pass) {
      return pass.target->reach == Reach::forward && pass.target->sm == target->sm;
    };
    if (target->reach == Reach::family && std::ranges::any_of(passes, is_its_family) &&
        std::ranges::any_of(passes, is_its_gpu)) {
      add_once(passes, {target, target->waves.front()});
    }
  }
  std::ranges::stable_sort(passes, {}, [](const Pass& pass) { return precedence(*pass.target); });
  passes.insert(passes.end(), {{.vendor = Vendor::amd}, {}});
  return passes;
}

const Module* module_in(const Pass& pass, const SpecModules& spec) {
  const Module* best = nullptr;
  for (const Module& module : spec.modules) {
    if (!spec.supported || pass.target == nullptr || !module.target->covers(*pass.target) ||
        module.wave != pass.wave)
      continue;
    if (best == nullptr || precedence(*module.target) < precedence(*best->target)) best = &module;
  }
  return best;
}

/// The module whose names a pass gets where the spec is not supported: one of its own vendor's.
const Module& stand_in_for(const Pass& pass, const SpecModules& spec) {
  const auto own = std::ranges::find(spec.modules, pass.vendor,
                                     [](const Module& each) { return each.target->vendor(); });
  return own == spec.modules.end() ? spec.modules.front() : *own;
}

/// Makes the next declaration an error to use in a pass that has a target's GPU but not its wave
/// size.
void print_wave_check(Writer& out, const SpecModules& spec) {
  std::vector<std::string> gpus;
  int wave = 0;
  for (const Module& module : spec.modules) {
    if (!spec.supported || module.target->waves.size() == 1) continue;
    gpus.push_back(guard_for_gpu(*module.target));
    wave = module.wave;
  }
  if (gpus.empty()) return;
  out.verbatim(formatted("#if {}", join(gpus, " || ")));
  out.verbatim(
      formatted("__attribute__((unavailable(\"wrong wave size: {} was generated for wave{}; build "
                "with -m{}wavefrontsize64\")))",
                spec.modules.front().name, wave, wave == 32 ? "no-" : ""));
  out.verbatim("#endif");
}

/// What has no form in the IR, and is the same in every pass.
void print_tile_templates(Writer& out, const Module& module) {
  std::vector<std::string> rest;
  for (const auto& [name, type] : module.fragments) {
    if (is_one_of<std::string>(name, {"metadata_frag", "scale_a_frag", "scale_b_frag"}))
      rest.push_back("a " + name);
  }
  out.blank();
  out.verbatim(substitute(
      templates::tile_templates,
      {{"name", module.name}, {"rest", rest.empty() ? "nothing" : listing(rest, "and")}}));
}

std::string trap_for(const Module& module) {
  return formatted("mmagen::unsupported(\"{} was not generated for this GPU\");", module.name);
}

void print_functions(Writer& out, const Module& module, const Contents& contents, bool supported) {
  for (const FunctionRef& function : contents.functions) {
    if (!function->owner.empty()) continue;
    if (supported || function->side == Side::both) {
      print_function(out, *function, portable);
    } else {
      print_stand_in(out, *function, portable, trap_for(module));
    }
  }
}

/// A tile has a hundred functions, and a kernel calls few.
void print_tile_functions(Writer& out, const Contents& contents) {
  for (const FunctionRef& function : contents.functions) {
    if (function->owner.empty())
      print_function(out, *function, {.portable = true, .on_demand = function->name != "mma"});
  }
}

/// One stand-in for all the overloads of a name. Only `mma` still checks its arguments.
void print_tile_stand_ins(Writer& out, const SpecModules& spec, const Module& module) {
  std::vector<FunctionRef> anywhere;
  std::vector<std::string> names;
  for (const FunctionRef& function : module.functions) {
    if (function->side == Side::both) {
      anywhere.push_back(function);
    } else if (function->name != "mma") {
      add_once(names, function->name);
    } else {
      out.blank();
      print_wave_check(out, spec);
      print_stand_in(out, *function, portable, trap_for(module));
    }
  }
  out.blank();
  out.line(formatted("MMAGEN_DEVICE void missing() {{ {} }}", trap_for(module)));
  for (const std::string& name : names)
    out.line(formatted(
        "template <int = 0, class... Any> MMAGEN_DEVICE void {}(Any&&...) {{ missing(); }}", name));
  print_tile_functions(out, contents_of(anywhere));
}

std::string spec_text(const SpecModules& spec, const Module& module, bool supported,
                      FragmentTypes& types, bool with_probes) {
  Writer out;
  if (supported) out.comment(module.summary);
  out.line(formatted("namespace {} {{", module.name));
  out.blank();
  if (spec.is_tile && !supported) print_wave_check(out, spec);
  out.line(formatted("inline constexpr bool supported = {};", supported));
  if (spec.is_tile) {
    out.line(formatted("inline constexpr bool has_code = {};", supported));
    out.blank();
  }
  std::vector<FunctionRef> roots = module.functions;
  if (supported && with_probes)
    roots.insert(roots.end(), module.kernels.begin(), module.kernels.end());
  const Contents contents = contents_of(roots, module.constants);
  print_constants(out, contents.constants);
  if (spec.is_tile) out.blank();
  for (const auto& [name, fragment] : module.fragments) {
    out.line(formatted("using {} = {};", name,
                       types.add(fragment, supported ? module.target : nullptr)));
  }
  if (!spec.is_tile) {
    print_functions(out, module, contents, supported);
  } else if (supported) {
    print_tile_functions(out, contents);
  } else {
    print_tile_stand_ins(out, spec, module);
  }
  out.blank();
  out.line("}  // namespace " + module.name);
  return out.text();
}

/// What passes with equal code get: the types, then each spec's namespace.
struct Branch {
  std::string name;
  std::vector<std::string> guards;  ///< None for the last.
  std::vector<std::string> sections;
};

std::vector<std::string> sections_of(const Header::Version& version) {
  Writer types;
  version.types.print(types);
  std::vector sections{types.text()};
  sections.insert(sections.end(), version.specs.begin(), version.specs.end());
  return sections;
}

std::vector<Branch> branches_for(const std::vector<Header::Version>& versions) {
  std::vector<Branch> branches;
  for (const Header::Version& version : versions) {
    const Pass& pass = version.pass;
    if (pass.target == nullptr) continue;
    std::vector<std::string> sections = sections_of(version);
    const bool usual_wave = pass.wave == pass.target->waves.front();
    if (branches.empty() || branches.back().sections != sections)
      branches.push_back(
          {identifier_of(*pass.target) + (usual_wave ? "" : "_wave64"), {}, std::move(sections)});
    branches.back().guards.push_back(guard_for(*pass.target, pass.wave));
  }
  Branch others{"others", {}, sections_of(versions.back())};
  Branch for_hip{"other_hip", {"defined(__HIP__)"}, sections_of(versions[versions.size() - 2])};
  if (for_hip.sections != others.sections) branches.push_back(std::move(for_hip));
  branches.push_back(std::move(others));
  return branches;
}

void print_ladder(Writer& out, const std::vector<Branch>& branches,
                  const std::function<std::string(const Branch&)>& text_of) {
  for (const Branch& branch : branches) {
    if (!branch.guards.empty()) {
      out.verbatim(formatted("#{} {}", &branch == &branches.front() ? "if" : "elif",
                             join(branch.guards, " || \\\n    ")));
    } else if (branches.size() > 1) {
      out.verbatim("#else  // The host, and other GPUs.");
    }
    out.verbatim(text_of(branch));
  }
  if (branches.size() > 1) out.verbatim("#endif");
}

/// Tiles are long and much alike on every target, and even text that is skipped takes time.
void print_merged(Writer& out, const std::vector<Branch>& branches) {
  const auto macro_of = [](const Branch& branch) { return formatted("MMAGEN_{}", branch.name); };
  const std::vector<std::string> macros = texts(branches, macro_of);
  print_ladder(out, branches,
               [&](const Branch& branch) { return formatted("#define {}", macro_of(branch)); });
  for (std::size_t i = 0; i < branches.front().sections.size(); ++i)
    out.verbatim(
        merged(texts(branches, [&](const Branch& branch) { return branch.sections[i]; }), macros));
  out.blank();
  for (const std::string& macro : macros) out.verbatim(formatted("#undef {}", macro));
}

}  // namespace

Header::Header(const std::vector<Pass>& served, bool with_probes)
    : passes_(passes_for(served)), with_probes_(with_probes) {}

void Header::add(const SpecModules& spec) {
  if (is_empty()) {
    first_name_ = spec.modules.front().name;
    for (const Pass& pass : passes_) versions_.push_back({pass, FragmentTypes(first_name_)});
  }
  for (Version& version : versions_) {
    const Module* module = module_in(version.pass, spec);
    version.specs.push_back(
        spec_text(spec, module != nullptr ? *module : stand_in_for(version.pass, spec),
                  module != nullptr, version.types, with_probes_));
  }
  if (spec.is_tile) print_tile_templates(tile_templates_, spec.modules.front());
}

void Header::print(Writer& out) const {
  const std::vector<Branch> branches = branches_for(versions_);
  const std::string once = formatted("MMAGEN_{}_HPP", first_name_);
  out.verbatim(formatted("#ifndef {0}\n#define {0}\n", once));
  if (with_probes_) out.verbatim(templates::probe_prelude);
  out.blank();
  if (!tile_templates_.text().empty()) {
    out.verbatim(templates::tile_prelude);
    out.blank();
    print_merged(out, branches);
    out.blank();
    out.verbatim(tile_templates_.text());
  } else {
    print_ladder(out, branches, [](const Branch& branch) {
      return formatted("\n{}\n", join(branch.sections, "\n"));
    });
  }
  out.verbatim("#endif  // " + once);
}

}  // namespace mmagen::cpp
