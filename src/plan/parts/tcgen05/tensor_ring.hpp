// A ring of stages in tensor memory, between the thread that issues tcgen05.mma and whole warps.
// Its mbarriers lie in shared memory.
#pragma once

#include <cstdint>

#include "plan/parts/ring.hpp"

namespace mmagen {

struct TensorRingPlan {
  enum class Side : std::uint8_t { tensor_cores, warps };

  Side writer{};  ///< The other side reads.
  int stages = 0;
  int stage_columns = 0;
  int first_column = 0;
  int warps = 0;      ///< In each CTA.
  int cta_group = 1;  ///< In a pair, both CTAs' warps arrive at the even one's barriers.
  int barrier_offset = 0;

  /// Its barriers, as a ring whose stages take no shared memory.
  [[nodiscard]] RingPlan barriers() const {
    const bool warps_write = writer == Side::warps;
    return {.stages = stages,
            .filling_threads = warps_write ? warps * cta_group : 1,
            .releasing_warps = warps,
            .release = warps_write ? RingPlan::Release::commit : RingPlan::Release::one_lane,
            .barrier_offset = barrier_offset};
  }
};

}  // namespace mmagen
