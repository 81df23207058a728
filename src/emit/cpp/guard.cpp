#include "emit/cpp/guard.hpp"

#include "support/text.hpp"

namespace mmagen::cpp {

std::string guard_for(const Target& target, int wave) {
  if (target.vendor() == Vendor::amd) {
    if (target.waves.size() == 1) return formatted("defined(__{}__)", target);
    return formatted("(defined(__{}__) && MMAGEN_WAVE == {})", target, wave);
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

}  // namespace mmagen::cpp
