// From resolved specs to the file that was asked for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "generate/compile.hpp"

namespace mmagen {

enum class ArtifactKind : std::uint8_t {
  cuda,
  hip,
  llvm,
  mlir,
  ptx,
  cubin,
  amdgcn,
  hsaco,
  fatbin,
  embedded,
  decls
};
constexpr auto spellings(ArtifactKind /*tag*/) {
  return names("cuda", "hip", "llvm", "mlir", "ptx", "cubin", "amdgcn", "hsaco", "fatbin",
               "embedded", "decls");
}

std::optional<ArtifactKind> kind_for_file(std::string_view path);
/// Whether a route applies to it.
bool is_compiled(ArtifactKind kind);

struct Artifact {
  std::string content;
  std::vector<KernelReport> reports;
};

/// A spec's resolutions are adjacent. An impossible one becomes a stub.
Artifact generate(const std::vector<Resolution>& resolutions, ArtifactKind kind,
                  Route route = Route::llvm, unsigned jobs = 0);

}  // namespace mmagen
