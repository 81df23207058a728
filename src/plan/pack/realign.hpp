// Copies of A and B, in the workspace, for the TMA kernels to read in their place.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "plan/gemm.hpp"

namespace mmagen {

struct InputCopy {
  GemmInput input;
  /// Always, so that K is contiguous. Otherwise it is copied only if its strides are unaligned.
  bool transposes = false;
};

struct RealignPlan {
  static constexpr int line_alignment = 128;

  std::vector<InputCopy> copies;  ///< A's first.
  /// A smaller product does not pay for a second kernel. M N K, over all batches.
  std::int64_t least_work = 0;
  /// Nor does a transposition pay, unless each element then meets this many of the other input.
  int least_reuse = 0;

  [[nodiscard]] bool transposes() const {
    return std::ranges::any_of(copies, &InputCopy::transposes);
  }
};

/// For a product that the TMA kernels serve as it is. Empty if nothing is ever copied.
std::optional<RealignPlan> plan_realignment(const Gemm& gemm);
/// For one that they serve only as `with_k_contiguous` gives it. Empty if that never pays.
std::optional<RealignPlan> plan_transposition(const Gemm& gemm);
Gemm with_k_contiguous(Gemm gemm);

}  // namespace mmagen
