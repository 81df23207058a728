#include "emit/cpp/header.hpp"

#include "emit/cpp/fragment_types.hpp"
#include "emit/cpp/function.hpp"
#include "emit/cpp/guard.hpp"
#include "emit/cpp/templates.hpp"
#include "ir/contents.hpp"
#include "support/text.hpp"

namespace mmagen::cpp {
namespace {

using namespace ir;
using Specs = std::vector<const SpecModules*>;

const Dialect portable{.portable = true};

/// What a compiler pass is for. No target means the host, or a GPU that no spec serves.
struct Pass {
  const Target* target = nullptr;
  int wave = 0;
  Vendor vendor = Vendor::nvidia;
  bool operator==(const Pass&) const = default;
};

/// In the order in which to test for them: newer and more specific targets first.
auto precedence(const Target& target) {
  return std::tuple(target.vendor(), -target.sm, -static_cast<int>(target.reach));
}

std::vector<Pass> passes_for(const Specs& specs) {
  std::vector<Pass> passes;
  for (const SpecModules* spec : specs) {
    if (!spec->supported) continue;
    for (const Module& module : spec->modules)
      add_once(passes, {module.target, module.wave, module.target->vendor()});
  }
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

void print_spec(Writer& out, const Module& module, bool supported, FragmentTypes& types,
                bool with_probes) {
  out.blank();
  if (supported) out.comment(module.summary);
  out.line(formatted("namespace {} {{", module.name));
  out.blank();
  out.line(formatted("inline constexpr bool supported = {};", supported));
  std::vector<FunctionRef> roots = module.functions;
  if (supported && with_probes)
    roots.insert(roots.end(), module.kernels.begin(), module.kernels.end());
  const Contents contents = contents_of(roots, module.constants);
  print_constants(out, contents.constants);
  for (const auto& [name, fragment] : module.fragments) {
    out.line(formatted("using {} = {};", name,
                       types.add(fragment, supported ? module.target : nullptr)));
  }
  for (const FunctionRef& function : contents.functions) {
    if (!function->owner.empty()) continue;
    if (supported || function->side == Side::both) {
      print_function(out, *function, portable);
    } else {
      print_stand_in(
          out, *function, portable,
          formatted("mmagen::unsupported(\"{} was not generated for this GPU\");", module.name));
    }
  }
  out.blank();
  out.line("}  // namespace " + module.name);
}

std::string text_for(const Pass& pass, const Specs& specs, bool with_probes) {
  FragmentTypes types(specs.front()->modules.front().name);
  Writer namespaces;
  for (const SpecModules* spec : specs) {
    const Module* module = module_in(pass, *spec);
    print_spec(namespaces, module != nullptr ? *module : stand_in_for(pass, *spec),
               module != nullptr, types, with_probes);
  }
  Writer whole;
  types.print(whole);
  return formatted("\n{}\n{}\n", whole.text(), namespaces.text());
}

}  // namespace

void print_header(Writer& out, const Specs& specs, bool with_probes) {
  struct Branch {
    std::vector<std::string> guards;
    std::string text;
  };
  std::vector<Branch> branches;
  for (const Pass& pass : passes_for(specs)) {
    std::string text = text_for(pass, specs, with_probes);
    if (branches.empty() || branches.back().text != text) branches.push_back({{}, std::move(text)});
    branches.back().guards.push_back(guard_for(*pass.target, pass.wave));
  }
  const std::string fallback = text_for({}, specs, with_probes);
  if (std::string for_hip = text_for({.vendor = Vendor::amd}, specs, with_probes);
      for_hip != fallback) {
    branches.push_back({{"defined(__HIP__)"}, std::move(for_hip)});
  }
  const std::string once = formatted("MMAGEN_{}_HPP", specs.front()->modules.front().name);
  out.verbatim(formatted("#ifndef {0}\n#define {0}\n\n", once));
  out.verbatim(templates::prelude);
  if (with_probes) out.verbatim(templates::probe_prelude);
  out.blank();
  for (const Branch& branch : branches) {
    out.verbatim(formatted("#{} {}", &branch == &branches.front() ? "if" : "elif",
                           join(branch.guards, " || \\\n    ")));
    out.verbatim(branch.text);
  }
  if (!branches.empty()) out.verbatim("#else  // The host, and other GPUs.");
  out.verbatim(fallback);
  if (!branches.empty()) out.verbatim("#endif");
  out.verbatim("#endif  // " + once);
}

}  // namespace mmagen::cpp
