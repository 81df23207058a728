#include "harness/bench/rotation.hpp"

#include <cmath>

#include "support/text.hpp"

namespace mmagen {

double rotation_bytes_for(const Arena& arena, const Gemm& gemm, std::size_t workloads,
                          std::size_t contestants) {
  const bool packs = gemm.expands_weights() || gemm.a.is_sparse() || gemm.b.is_sparse();
  // The inputs, C and D take a rotation each. A peer that lacks the spec's format needs those
  // again, with weights up to four times as large. Each kernel packs its own copies.
  constexpr std::size_t own = 3;
  constexpr std::size_t stand_in = 6;
  const bool may_need_stand_in = packs || gemm.a.scaling || gemm.b.scaling;
  const std::size_t rotations =
      workloads * (own + (may_need_stand_in ? stand_in : 0)) + (packs ? contestants : 0);
  constexpr double usable_share = 0.7;  // A rotation is whole copies, so each may overshoot.
  return std::min(full_rotation_bytes, usable_share * static_cast<double>(arena.free_bytes()) /
                                           static_cast<double>(rotations));
}

std::size_t copies_in(double rotation_bytes, double bytes) {
  constexpr double most_copies = 1024;  // One graph holds a launch on each.
  return static_cast<std::size_t>(std::clamp(std::ceil(rotation_bytes / bytes), 1.0, most_copies));
}

std::string remark_on_rotation(double bytes) {
  if (bytes >= full_rotation_bytes) return "";
  return formatted("inputs rotate through only {:.3g} MB", bytes / 1e6);
}

}  // namespace mmagen
