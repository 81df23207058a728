// Whole files of CUDA or HIP.
#pragma once

#include <string>
#include <vector>

#include "emit/cpp/header/header.hpp"

namespace mmagen::cpp {

/// Takes one spec at a time, since a spec's modules are far larger than its text.
class SourceFile {
 public:
  /// The arguments are a `Header`'s.
  SourceFile(const std::vector<Pass>& served, bool with_probes)
      : header_(served, with_probes), passes_(served) {}

  void add(const SpecModules& spec);
  [[nodiscard]] std::string text() const;

 private:
  Header header_;
  Writer gemms_;
  std::vector<Pass> passes_;  ///< That get code, of a header or a GEMM.
};

std::string source_file(const std::vector<SpecModules>& specs, bool with_probes = false);
/// The C declarations of launchers.
std::string decls_file(const std::vector<SpecModules>& specs);

}  // namespace mmagen::cpp
