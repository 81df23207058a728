#include "emit/cpp/source.hpp"

#include "emit/cpp/gemm.hpp"
#include "emit/cpp/header.hpp"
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
  if (!headers.empty()) print_header(out, headers, with_probes);
  for (const SpecModules* gemm : gemms) {
    const std::optional<ir::Module>& for_hip = gemm->for_hip;
    if (for_hip) {
      out.verbatim("#if defined(__HIP__)");
      print_gemm(out, *for_hip);
      out.verbatim("#else");
    }
    print_gemm(out, gemm->modules.front());
    if (for_hip) out.verbatim("#endif");
  }
  return out.text();
}

std::string decls_file(const std::vector<SpecModules>& specs) {
  Writer out;
  out.verbatim("/* " + generated_notice() + " */");
  for (const SpecModules& spec : specs) print_decls(out, spec.modules.front());
  return out.text();
}

}  // namespace mmagen::cpp
