// A ring of stages in shared memory between a producer and the consumers of a cluster. Each stage
// has a full mbarrier, which the loads complete, and an empty one, at which the consumers arrive.
#pragma once

#include <cstdint>

namespace mmagen {

struct RingPlan {
  static constexpr int barrier_bytes = 8;

  /// Who arrives at the empty barrier for a warp.
  enum class Release : std::uint8_t {
    one_lane,
    every_lane,  ///< What compute-sanitizer requires for data that threads, not TMA, have written.
    commit,      ///< No lane: tcgen05.commit arrives once, when the products have read the stage.
  };
  /// Who runs the proxy fence that the PTX ISA wants between a lane's load from a stage and the TMA
  /// load that overwrites it.
  enum class Fence : std::uint8_t { nobody, producer, consumers };

  int stages = 0;
  int stage_bytes = 0;
  int arriving_bytes = 0;   ///< Of a stage, by TMA.
  int filling_threads = 1;  ///< They arrive at a full barrier.
  int releasing_warps = 0;  ///< In each CTA of the cluster.
  Release release = Release::one_lane;
  Fence fence = Fence::nobody;
  /// cp.async completes the full barriers, so whoever waits for one runs the proxy fence.
  bool fences_after_wait = false;
  /// With 2, a pair of CTAs fills each stage for one tcgen05.mma. Only the even CTA's full barrier
  /// is used, and `filling_threads` counts the arrivals of both.
  int cta_group = 1;
  int offset = 0;  ///< Of its stages.
  int barrier_offset = 0;

  [[nodiscard]] int bytes() const { return stages * stage_bytes; }
  [[nodiscard]] int barriers() const { return 2 * stages; }
};

}  // namespace mmagen
