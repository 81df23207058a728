// Every choice in the GEMM for instructions that one warp runs on its registers: mma.sync, MFMA and
// WMMA. A block computes one tile, and all its warps both copy and multiply.
#pragma once

#include "plan/plane.hpp"
#include "plan/weight_format.hpp"

namespace mmagen {

struct WarpPlan : Tiling {
  Gemm gemm;  ///< Transposed where that suits the instruction.
  Instruction mma;
  int band = 1;  ///< Rows of tiles that the grid walks together, to stay in L2.
  std::vector<Plane> planes;

  [[nodiscard]] const Plane& plane(Role role) const;
  [[nodiscard]] int threads() const { return warps[0] * warps[1] * mma.form.wave; }
  [[nodiscard]] int slices() const { return tile[2] / mma.form.k; }
  [[nodiscard]] int accumulators() const;  ///< In each thread.
  [[nodiscard]] int shared_bytes() const;
};

enum class Duty : std::uint8_t {
  main,
  fallback,  ///< For what another kernel cannot serve: a small tile, which compiles quickly.
};

/// The instruction that such a kernel would use, if the target has one.
std::optional<Instruction> warp_instruction(const Gemm& gemm, const Target& target);

/// That of narrow weights, for every kernel on the target.
WeightFormat weight_format(const Gemm& gemm, const Target& target);

/// The target must have an instruction. Throws Refused for a tuning that cannot be.
WarpPlan plan_warps(const Gemm& gemm, const Target& target, const Tuning& tuning, Duty duty);

}  // namespace mmagen
