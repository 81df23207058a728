// The GPUs that mmagen generates for.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "support/enum_names.hpp"

namespace mmagen {

enum class Vendor : std::uint8_t { nvidia, amd };
constexpr auto spellings(Vendor /*tag*/) { return names("NVIDIA", "AMD"); }

enum class Generation : std::uint8_t {
  volta,
  turing,
  ampere,
  ada,
  hopper,
  blackwell,
  cdna1,
  cdna2,
  cdna3,
  cdna4,
  rdna3,
  rdna4,
  gfx125,
};
constexpr auto spellings(Generation /*tag*/) {
  return names("volta", "turing", "ampere", "ada", "hopper", "blackwell", "cdna1", "cdna2", "cdna3",
               "cdna4", "rdna3", "rdna4", "gfx125");
}

/// How far NVIDIA's code carries: to all later GPUs, within a family (f), or to one GPU (a).
enum class Reach : std::uint8_t { forward, family, exact };

/// A PTX or CUDA version as 100 * major + minor.
struct Version {
  int number = 0;
  constexpr Version() = default;
  constexpr Version(int major, int minor) : number(100 * major + minor) {}
  auto operator<=>(const Version&) const = default;
};
std::string to_text(Version version);

struct Target {
  std::string name;
  Generation generation{};
  int shared_bytes = 0;    ///< The most shared memory (on AMD, LDS) of one CTA.
  int registers = 0;       ///< The most that one thread can have, of 32 bits.
  std::vector<int> waves;  ///< Lanes in a warp; the usual size first.

  // NVIDIA only.
  int sm = 0;
  Reach reach = Reach::exact;
  Version min_ptx;

  [[nodiscard]] Vendor vendor() const { return sm != 0 ? Vendor::nvidia : Vendor::amd; }
  /// Whether code written for this target may be compiled for `other`.
  [[nodiscard]] bool covers(const Target& other) const;
};
inline std::string to_text(const Target& target) { return target.name; }

/// Sorts targets in the order in which to try their code on a GPU: NVIDIA's first, and among those
/// the newer and the more specific first.
std::array<int, 3> precedence(const Target& target);

/// A cubin also runs on the later GPUs of its major version, unless it is for one alone.
int last_sm_for_cubin(const Target& target);

/// By vendor, oldest first. The addresses are stable, so targets compare by pointer.
const std::vector<const Target*>& all_targets();
/// Null if no target has exactly this name.
const Target* find_target(std::string_view name);

/// The CUDA releases whose ptxas assembles PTX `ptx` for `target`: from `first`, before `end`.
struct ToolkitRange {
  Version first;
  Version end;
};
ToolkitRange toolkits_for(const Target& target, Version ptx);

using TargetSet = std::function<bool(const Target&)>;
/// NVIDIA's targets from sm_`first` on, with any suffix.
TargetSet since(int first);
/// The targets among these that have at least `reach`: `specific({120, 121}, Reach::family)` is
/// sm_120f, sm_120a, sm_121f and sm_121a.
TargetSet specific(std::vector<int> sms, Reach reach);
TargetSet generations(std::vector<Generation> each);

}  // namespace mmagen
