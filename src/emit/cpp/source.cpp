#include "emit/cpp/source.hpp"

#include "emit/cpp/entry_points.hpp"
#include "emit/cpp/gemm.hpp"
#include "emit/cpp/header.hpp"
#include "emit/cpp/prelude.hpp"
#include "support/version.hpp"

namespace mmagen::cpp {

std::string source_file(const std::vector<SpecModules>& specs, bool with_probes) {
  std::vector<const SpecModules*> headers;
  std::vector<const SpecModules*> gemms;
  for (const SpecModules& spec : specs) {
    (spec.modules.front().launcher ? gemms : headers).push_back(&spec);
  }
  Writer out;
  out.comment(generated_notice());
  std::vector<const ir::Module*> with_kernels;
  for (const SpecModules* gemm : gemms) {
    for (const ir::Module* module : best_first(gemm->modules)) with_kernels.push_back(module);
  }
  print_compiler_flags(out, with_kernels);
  Writer code;
  if (!headers.empty()) print_header(code, headers, with_probes);
  for (const SpecModules* gemm : gemms) print_gemm(code, gemm->modules);
  if (!headers.empty() || !with_kernels.empty()) {
    out.blank();
    out.verbatim(prelude_for(code.text()));
  }
  out.blank();
  out.verbatim(code.text());
  return out.text();
}

std::string decls_file(const std::vector<SpecModules>& specs) {
  Writer out;
  out.verbatim("/* " + generated_notice() + " */");
  for (const SpecModules& spec : specs) print_decls(out, spec.modules);
  return out.text();
}

}  // namespace mmagen::cpp
