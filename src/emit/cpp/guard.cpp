#include "emit/cpp/guard.hpp"

#include "catalog/names/other_targets.hpp"
#include "support/text.hpp"

namespace mmagen::cpp {

namespace {

std::string guard_by_name(const Target& target, int wave) {
  if (target.vendor() == Vendor::amd) {
    if (target.waves.size() == 1) return guard_for_gpu(target);
    return formatted("({} && MMAGEN_WAVE == {})", guard_for_gpu(target), wave);
  }
  // __CUDA_ARCH__ is the same with and without a suffix, so only feature macros tell them apart.
  switch (target.reach) {
    case Reach::exact: return formatted("defined(__CUDA_ARCH_FEAT_SM{}_ALL)", target.sm);
    case Reach::family:
      return formatted(
          "(defined(__CUDA_ARCH_FAMILY_SPECIFIC__) && __CUDA_ARCH__ >= {}0 && __CUDA_ARCH__ < "
          "{}00)",
          target.sm, target.sm / 10 + 1);
    default: return formatted("(defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= {}0)", target.sm);
  }
}

}  // namespace

std::string guard_for_gpu(const Target& target) {
  const auto is_defined = [](const Target* each) {
    return formatted("defined(__{}__)", identifier_of(*each));
  };
  if (!is_generic(target)) return is_defined(&target);
  return formatted("({} || \\\n    {})", is_defined(&target),
                   join(texts(amd_gpus_of(target), is_defined), " || "));
}

std::string wrong_wave_message(std::string_view name, int wave) {
  return formatted("wrong wave size: {} was generated for wave{}; build with -m{}wavefrontsize64",
                   name, wave, wave == 32 ? "no-" : "");
}

std::string guard_for(const Target& target, int wave) {
  const std::optional<int> former_sm = former_sm_of(target);
  if (!former_sm) return guard_by_name(target, wave);
  Target former = target;
  former.sm = *former_sm;
  return formatted("{} || ({} && __CUDA_ARCH__ == {}0)", guard_by_name(target, wave),
                   guard_by_name(former, wave), former.sm);
}

}  // namespace mmagen::cpp
