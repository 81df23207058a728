// What the planners share in holding a spec's `tuning` to a target.
#pragma once

#include "plan/gemm.hpp"
#include "plan/parts/schedule.hpp"
#include "support/error.hpp"

namespace mmagen {

/// A kernel's tile as a spec gives it, whose m and n are never transposed.
inline std::array<int, 3> tile_in_spec(const Gemm& gemm, const TileShape& tile) {
  return {tile.extent(gemm.is_transposed()), tile.extent(!gemm.is_transposed()), tile.k};
}

inline TileShape tile_in_kernel(const Gemm& gemm, const std::array<int, 3>& tile) {
  const auto [m, n, k] = tile;
  return gemm.is_transposed() ? TileShape{n, m, k} : TileShape{m, n, k};
}

[[noreturn]] inline void refuse_tile(const Gemm& gemm, const TileShape& fits,
                                     std::string_view why) {
  refuse("no_such_tile", "tuning.tile", "{}; [{}] fits", why,
         join(texts(tile_in_spec(gemm, fits)), ", "));
}

inline void check_stages(int stages, int most, int bytes, const Target& target) {
  if (stages <= most) return;
  refuse("too_much_shared_memory", "tuning.stages",
         "{} stages need {} bytes of shared memory and {} allows {}; {} stages fit", stages, bytes,
         target, target.shared_bytes, most);
}

}  // namespace mmagen
