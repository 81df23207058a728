#include "emit/cpp/header/header.hpp"

#include "catalog/features.hpp"
#include "catalog/names/other_targets.hpp"
#include "emit/cpp/code/function.hpp"
#include "emit/cpp/header/wave_check.hpp"
#include "emit/cpp/merge.hpp"
#include "emit/cpp/templates.hpp"
#include "ir/contents.hpp"
#include "support/fingerprint.hpp"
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
      return pass.target->reach == Reach::forward && are_for_one_gpu(*pass.target, *target);
    };
    if (target->reach == Reach::family && std::ranges::any_of(passes, is_its_family) &&
        std::ranges::any_of(passes, is_its_gpu)) {
      add_once(passes, {target, target->waves.front()});
    }
  }
  std::ranges::stable_sort(passes, {}, [](const Pass& pass) { return precedence(*pass.target); });
  passes.insert(passes.end(), {{.vendor = Vendor::amd}, {.vendor = Vendor::nvidia}});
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

void print_functions(Writer& out, const Contents& contents) {
  for (const FunctionRef& function : contents.functions) {
    if (function->owner.empty()) print_function(out, *function, portable);
  }
}

/// A tile has a hundred functions, and a kernel calls few.
void print_tile_functions(Writer& out, const Contents& contents) {
  for (const FunctionRef& function : contents.functions) {
    if (function->owner.empty())
      print_function(out, *function, {.portable = true, .on_demand = function->name != "mma"});
  }
}

/// A spec's namespace in one pass, without its braces.
struct Body {
  const SpecModules& spec;
  const Module& module;
  bool supported = true;
  bool with_probes = false;
  WaveCheck wave_check;
};

/// What every stand-in calls.
void print_missing(Writer& out, const Body& body) {
  out.blank();
  out.open("[[noreturn]] MMAGEN_DEVICE void missing()");
  body.wave_check.forbid_reaching(out);
  out.line(
      formatted("mmagen::unsupported(\"{} was not generated for this GPU\");", body.module.name));
  out.close();
}

void print_stand_ins(Writer& out, const Body& body, const Contents& contents) {
  print_missing(out, body);
  for (const FunctionRef& function : contents.functions) {
    if (!function->owner.empty()) continue;
    if (function->side == Side::both) {
      print_function(out, *function, portable);
      continue;
    }
    print_stand_in(out, *function, portable, "missing();", [&] {
      if (function->name == "mma") body.wave_check.forbid_next(out);
    });
  }
}

/// One stand-in for all the overloads of a name. Only `mma` still checks its arguments.
void print_tile_stand_ins(Writer& out, const Body& body) {
  print_missing(out, body);
  std::vector<FunctionRef> anywhere;
  std::vector<std::string> names;
  for (const FunctionRef& function : body.module.functions) {
    if (function->side == Side::both) {
      anywhere.push_back(function);
    } else if (function->name != "mma") {
      add_once(names, function->name);
    } else {
      out.blank();
      print_stand_in(out, *function, portable, "missing();",
                     [&] { body.wave_check.forbid_next(out); });
    }
  }
  out.blank();
  for (const std::string& name : names)
    out.line(formatted(
        "template <int = 0, class... Any> MMAGEN_DEVICE void {}(Any&&...) {{ missing(); }}", name));
  print_tile_functions(out, contents_of(anywhere));
}

void print_body(Writer& out, const Body& body, FragmentTypes& types) {
  const Module& module = body.module;
  const bool is_tile = body.spec.is_tile;
  if (!body.supported) body.wave_check.forbid_next(out);
  out.line(formatted("inline constexpr bool supported = {};", body.supported));
  if (is_tile) {
    out.line(formatted("inline constexpr bool has_code = {};", body.supported));
    out.blank();
  }
  std::vector<FunctionRef> roots = module.functions;
  if (body.supported && body.with_probes)
    roots.insert(roots.end(), module.kernels.begin(), module.kernels.end());
  const Contents contents = contents_of(roots, module.constants);
  print_constants(out, contents.constants);
  if (is_tile) out.blank();
  for (const auto& [name, fragment] : module.fragments) {
    out.line(formatted("using {} = {};", name,
                       types.add(fragment, body.supported ? module.target : nullptr)));
  }
  if (body.supported) {
    (is_tile ? print_tile_functions : print_functions)(out, contents);
  } else if (is_tile) {
    print_tile_stand_ins(out, body);
  } else {
    print_stand_ins(out, body, contents);
  }
}

/// The same whatever other specs share the file.
SpecIdentity identity_of(const SpecModules& spec) {
  const std::string& name = spec.modules.front().name;
  Writer text;
  for (const Module& module : spec.modules) {
    FragmentTypes types(name);
    text.verbatim(guard_for(*module.target, module.wave));
    print_body(text, {spec, module, spec.supported}, types);
    types.print(text);
  }
  return {name, fingerprint_of(text.text())};
}

/// The inline namespace keeps a linker from mixing up two specs of one name in different files.
std::string in_namespace_of(const SpecIdentity& spec, const std::string& text) {
  return formatted(
      "namespace {0} {{\ninline namespace spec_{1} {{\n\n{2}\n}}  // namespace spec_{1}\n}}  // "
      "namespace {0}\n",
      spec.name, spec.fingerprint, text);
}

std::string spec_text(const SpecIdentity& identity, const Body& body, FragmentTypes& types) {
  Writer inside;
  print_body(inside, body, types);
  Writer out;
  if (body.supported) out.comment(body.module.summary);
  out.verbatim(in_namespace_of(identity, inside.text()));
  return out.text();
}

/// What passes with equal code get: the types, then each spec's namespace.
struct Branch {
  std::string name;
  std::vector<std::string> guards;  ///< None for the last.
  std::vector<std::string> sections;
};

std::vector<std::string> sections_of(const Header::Version& version, const SpecIdentity& first) {
  Writer types;
  version.types.print(types);
  std::vector sections{in_namespace_of(first, types.text())};
  sections.insert(sections.end(), version.specs.begin(), version.specs.end());
  return sections;
}

Branch branch_for(const Header::Version& version, const SpecIdentity& first) {
  const Pass& pass = version.pass;
  if (pass.target == nullptr)
    return {"other_hip", {"defined(__HIP__)"}, sections_of(version, first)};
  const bool usual_wave = pass.wave == pass.target->waves.front();
  return {identifier_of(*pass.target) + (usual_wave ? "" : "_wave64"),
          {guard_for(*pass.target, pass.wave)},
          sections_of(version, first)};
}

std::vector<Branch> branches_for(const std::vector<Header::Version>& versions,
                                 const SpecIdentity& first) {
  std::vector<Branch> branches;
  for (const Header::Version& version : versions) {
    Branch branch = branch_for(version, first);
    if (!branches.empty() && branches.back().sections == branch.sections) {
      branches.back().guards.push_back(branch.guards.front());
    } else {
      branches.push_back(std::move(branch));
    }
  }
  // The last pass stands for every compiler that no guard has matched.
  branches.back().name = "others";
  branches.back().guards.clear();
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
  const SpecIdentity& identity = specs_.emplace_back(identity_of(spec));
  if (is_empty()) {
    for (const Pass& pass : passes_) versions_.push_back({pass, FragmentTypes(identity.name)});
  }
  const WaveCheck wave_check(spec, passes_);
  for (Version& version : versions_) {
    const Module* module = module_in(version.pass, spec);
    const Body body{spec, module != nullptr ? *module : stand_in_for(version.pass, spec),
                    module != nullptr, with_probes_, wave_check};
    version.specs.push_back(spec_text(identity, body, version.types));
  }
  if (spec.is_tile) print_tile_templates(tile_templates_, spec.modules.front());
}

void Header::print(Writer& out) const {
  const std::vector<Branch> branches = branches_for(versions_, specs_.front());
  print_guarded(out, specs_, "HEADER", [&] {
    if (with_probes_) out.verbatim(templates::probe_prelude);
    out.blank();
    if (tile_templates_.text().empty()) {
      return print_ladder(out, branches, [](const Branch& branch) {
        return formatted("\n{}\n", join(branch.sections, "\n"));
      });
    }
    out.verbatim(templates::tile_prelude);
    out.blank();
    print_merged(out, branches);
    out.blank();
    out.verbatim(tile_templates_.text());
  });
}

}  // namespace mmagen::cpp
