#include "emit/cpp/source.hpp"

#include "emit/cpp/compiler_flags.hpp"
#include "emit/cpp/entry_points.hpp"
#include "emit/cpp/gemm.hpp"
#include "emit/cpp/prelude.hpp"
#include "support/text.hpp"
#include "support/version.hpp"

namespace mmagen::cpp {

void SourceFile::add(const SpecModules& spec) {
  if (!spec.modules.front().launcher) return header_.add(spec);
  for (const ir::Module* module : best_first(spec.modules))
    add_once(passes_, pass_for(*module->target, module->wave));
  print_gemm(gemms_, spec.modules);
}

std::string SourceFile::text() const {
  Writer out;
  out.comment(generated_notice());
  print_compiler_flags(out, passes_);
  Writer code;
  if (!header_.is_empty()) header_.print(code);
  if (!gemms_.text().empty()) {
    code.blank();
    code.verbatim(gemms_.text());
  }
  if (!header_.is_empty() || !passes_.empty()) {
    out.blank();
    out.verbatim(prelude_for(code.text(), /*for_rtc=*/!header_.is_empty()));
  }
  out.blank();
  out.verbatim(code.text());
  return out.text();
}

std::string source_file(const std::vector<SpecModules>& specs, bool with_probes) {
  std::vector<Pass> served;
  for (const SpecModules& spec : specs) {
    for (const ir::Module& module : spec.modules) {
      if (spec.supported && !module.launcher)
        add_once(served, pass_for(*module.target, module.wave));
    }
  }
  SourceFile file(served, with_probes);
  for (const SpecModules& spec : specs) file.add(spec);
  return file.text();
}

std::string decls_file(const std::vector<SpecModules>& specs) {
  Writer out;
  out.verbatim("/* " + generated_notice() + " */");
  for (const SpecModules& spec : specs) print_decls(out, spec.modules);
  return out.text();
}

}  // namespace mmagen::cpp
