#include "generate/bundle.hpp"

#include "emit/cpp/embedded.hpp"
#include "emit/cpp/entry_points.hpp"
#include "support/system/parallel.hpp"
#include "toolchain/external.hpp"

namespace mmagen {
namespace {

using Modules = std::vector<ir::Module>;

/// Each unit is for one target. Their reports are added to `artifact`, under that target's name.
std::vector<cpp::Images> compile_each(const std::vector<Modules>& units, Route route, unsigned jobs,
                                      Artifact& artifact) {
  std::vector<Compiled> compiled(units.size());
  parallel_for(
      units.size(), [&](std::size_t i) { compiled[i] = compile(units[i], {route}); }, jobs);
  std::vector<cpp::Images> images;
  for (std::size_t i = 0; i < units.size(); ++i) {
    const Target& target = *units[i].front().target;
    for (KernelReport& report : compiled[i].reports) {
      report.kernel = formatted("{} for {}", report.kernel, target);
      artifact.reports.push_back(std::move(report));
    }
    images.push_back({std::move(compiled[i].binary),
                      target.reach == Reach::forward ? std::move(compiled[i].assembly) : ""});
  }
  return images;
}

/// The driver loads one image of a fatbin, so each must have the kernels of every spec.
std::vector<Modules> by_target(const std::vector<cpp::SpecModules>& specs) {
  std::map<std::string, Modules> units;
  std::size_t with_code = 0;
  for (const cpp::SpecModules& spec : specs) {
    if (!spec.supported) continue;
    ++with_code;
    for (const ir::Module& module : spec.modules) units[module.target->name].push_back(module);
  }
  if (units.empty()) fail(Exit::refused, "there is nothing to compile: every spec is a stub");
  std::vector<Modules> complete;
  for (auto& [target, modules] : units) {
    if (modules.front().target->vendor() != Vendor::nvidia)
      fail(Exit::usage, "--emit fatbin is for NVIDIA targets; {} takes hsaco or embedded", target);
    if (modules.size() != with_code) {
      fail(Exit::usage,
           "the specs of a fatbin need the same targets, and not all have code for {}; use --name "
           "or --target",
           target);
    }
    complete.push_back(std::move(modules));
  }
  return complete;
}

}  // namespace

Artifact embedded_for(const std::vector<cpp::SpecModules>& specs, Route route, unsigned jobs) {
  std::vector<const ir::Module*> modules;
  std::vector<Modules> units;
  for (const cpp::SpecModules& spec : specs) {
    if (!spec.modules.front().launcher) {
      fail(Exit::usage,
           "--emit embedded is for a gemm, and {} is not one; its header is --emit cuda",
           spec.modules.front().name);
    }
    for (const ir::Module* module : cpp::best_first(spec.modules)) {
      modules.push_back(module);
      units.push_back({*module});
    }
  }
  Artifact artifact;
  std::vector<cpp::Images> images = compile_each(units, route, jobs, artifact);
  std::map<const ir::Module*, cpp::Images> by_module;
  for (std::size_t i = 0; i < modules.size(); ++i) by_module[modules[i]] = std::move(images[i]);
  artifact.content = cpp::embedded_file(specs, by_module);
  return artifact;
}

Artifact fatbin_for(const std::vector<cpp::SpecModules>& specs, Route route, unsigned jobs) {
  const std::vector<Modules> units = by_target(specs);
  Artifact artifact;
  std::vector<cpp::Images> images = compile_each(units, route, jobs, artifact);
  std::vector<FatbinPart> parts;
  parts.reserve(units.size());
  for (std::size_t i = 0; i < units.size(); ++i)
    parts.push_back(
        {units[i].front().target, std::move(images[i].binary), std::move(images[i].ptx)});
  artifact.content = make_fatbin(parts);
  return artifact;
}

}  // namespace mmagen
