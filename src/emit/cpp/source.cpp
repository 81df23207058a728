#include "emit/cpp/source.hpp"

#include "emit/cpp/gemm.hpp"
#include "emit/cpp/header.hpp"
#include "support/version.hpp"

namespace mmagen::cpp {

std::string source_file(const std::vector<SpecModules>& specs, bool with_probes) {
  std::vector<const SpecModules*> headers;
  std::vector<const ir::Module*> gemms;
  for (const SpecModules& spec : specs) {
    if (spec.modules.front().launcher) {
      gemms.push_back(&spec.modules.front());
    } else {
      headers.push_back(&spec);
    }
  }
  Writer out;
  out.comment(generated_notice());
  if (!headers.empty()) print_header(out, headers, with_probes);
  for (const ir::Module* gemm : gemms) print_gemm(out, *gemm);
  return out.text();
}

std::string decls_file(const std::vector<SpecModules>& specs) {
  Writer out;
  out.verbatim("/* " + generated_notice() + " */");
  for (const SpecModules& spec : specs) print_decls(out, spec.modules.front());
  return out.text();
}

}  // namespace mmagen::cpp
