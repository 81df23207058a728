#include "emit/cpp/compiler_flags.hpp"

#include "support/text.hpp"

namespace mmagen::cpp {
namespace {

using Flags = std::vector<std::string>;

Flags flags_for_nvcc(const std::vector<Pass>& passes) {
  Flags flags;
  for (const Pass& pass : passes) {
    const Target& target = *pass.target;
    if (pass.vendor != Vendor::nvidia) continue;
    const std::string arch = target.name.substr(3);
    // nvcc refuses a plain cubin beside that of its family, whose pass has the plain code too.
    const bool has_family = std::ranges::any_of(
        passes, [&](const Pass& other) { return other.target->name == target.name + "f"; });
    if (!has_family) add_once(flags, formatted("-gencode=arch=compute_{0},code=sm_{0}", arch));
    if (target.reach == Reach::forward)
      add_once(flags, formatted("-gencode=arch=compute_{0},code=compute_{0}", arch));
  }
  return flags;
}

/// For the GPUs that can have this wave size, and those that have no choice.
Flags flags_for_hipcc(const std::vector<Pass>& passes, int wave) {
  Flags flags;
  for (const Pass& pass : passes) {
    const bool has_choice = pass.target->waves.size() > 1;
    if (pass.vendor == Vendor::amd && (pass.wave == wave || (wave == 32 && !has_choice)))
      add_once(flags, formatted("--offload-arch={}", *pass.target));
  }
  if (wave == 64) flags.emplace_back("-mwavefrontsize64");
  return flags;
}

}  // namespace

void print_compiler_flags(Writer& out, const std::vector<Pass>& passes) {
  const auto print = [&](std::string_view compiler, const Flags& flags) {
    if (!flags.empty())
      out.verbatim(formatted("// Compile with: {} {}", compiler, join(flags, " ")));
  };
  const auto any_is = [&](const auto& wanted) { return std::ranges::any_of(passes, wanted); };
  print("nvcc -std=c++17", flags_for_nvcc(passes));
  // One flag sets the wave size of every GPU, so each size has a command of its own.
  const bool needs_flag =
      any_is([](const Pass& pass) { return pass.wave != pass.target->waves.front(); });
  const bool forbids_flag =
      any_is([](const Pass& pass) { return pass.vendor == Vendor::amd && pass.wave == 32; });
  constexpr std::string_view hipcc = "hipcc -std=c++17 -x hip";
  if (forbids_flag || !needs_flag) print(hipcc, flags_for_hipcc(passes, 32));
  if (needs_flag) print(hipcc, flags_for_hipcc(passes, 64));
}

}  // namespace mmagen::cpp
