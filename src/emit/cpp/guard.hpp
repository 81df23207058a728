#pragma once

#include <string>

#include "catalog/target.hpp"

namespace mmagen::cpp {

/// What a compiler pass is for. No target means the host, or a GPU that no spec serves.
struct Pass {
  const Target* target = nullptr;
  int wave = 0;
  Vendor vendor = Vendor::nvidia;
  bool operator==(const Pass&) const = default;
};
inline Pass pass_for(const Target& target, int wave) { return {&target, wave, target.vendor()}; }

/// A preprocessor condition: true in a device pass that can use code for `target` with this wave
/// size.
std::string guard_for(const Target& target, int wave);

/// A preprocessor condition: true in a device pass for this one of AMD's GPUs, at any wave size.
std::string guard_for_gpu(const Target& target);
/// What to tell someone who compiles the spec `name` for another wave size than `wave`.
std::string wrong_wave_message(std::string_view name, int wave);

}  // namespace mmagen::cpp
