// Finding a tile's group takes most of a microsecond, in which a consumer would leave the tensor
// cores idle. The producer runs ahead, so it posts what it found beside the tile's first stage.
#pragma once

#include "kernels/pipeline/ring.hpp"
#include "kernels/pipeline/tile_scheduler.hpp"

namespace mmagen::kernels {

/// A slot for each stage of the ring, whose barriers guard it.
class WorkSlots {
 public:
  WorkSlots(KernelContext& context, const TileScheduler& scheduler, const Ring& ring, int offset);

  /// By the producer, before it fills the stage at `place`.
  void post(Scope& b, const RingPlace& place, const Work& work) const;
  /// By each consumer warp, before it multiplies the stage at `place`.
  [[nodiscard]] Work take(Scope& b, const RingPlace& place, const ir::Value& tile) const;

 private:
  [[nodiscard]] ir::Value slot_at(const RingPlace& place) const;

  const TileScheduler& scheduler_;
  const Ring& ring_;
  ir::Value offset_;
};

}  // namespace mmagen::kernels
