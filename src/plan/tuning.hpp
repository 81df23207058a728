// What the planners share in holding a spec's `tuning` to a target.
#pragma once

#include "plan/gemm.hpp"
#include "support/error.hpp"

namespace mmagen {

/// Between the spec's m, n and k and those of a product that may be transposed, either way.
inline std::array<int, 3> tile_as_seen(const Gemm& gemm, std::array<int, 3> tile) {
  if (gemm.is_transposed()) std::swap(tile[0], tile[1]);
  return tile;
}

[[noreturn]] inline void refuse_tile(const Gemm& gemm, const std::array<int, 3>& fits,
                                     std::string_view why) {
  refuse("no_such_tile", "tuning.tile", "{}; [{}] fits", why,
         join(texts(tile_as_seen(gemm, fits)), ", "));
}

inline void check_stages(int stages, int most, int bytes, const Target& target) {
  if (stages <= most) return;
  refuse("too_much_shared_memory", "tuning.stages",
         "{} stages need {} bytes of shared memory and {} allows {}; {} stages fit", stages, bytes,
         target, target.shared_bytes, most);
}

}  // namespace mmagen
