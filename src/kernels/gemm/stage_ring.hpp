// A ring of shared-memory stages between one producer and the consumers of a cluster. Each stage
// has a full barrier, which TMA completes, and an empty one, at which every consumer warp arrives.
#pragma once

#include "kernels/gemm/hopper_constants.hpp"

namespace mmagen::kernels {

/// One side's place in the ring. It counts, since a division would stand between one step's
/// products and the next's.
struct RingPlace {
  ir::Value stage;
  ir::Value phase;
};

class StageRing {
 public:
  explicit StageRing(const HopperConstants& constants);

  [[nodiscard]] ir::Value stage_address(const RingPlace& place) const {
    return ir::call(stage_address_, {place.stage});
  }
  [[nodiscard]] ir::Value full_barrier(const RingPlace& place) const {
    return ir::call(full_barrier_, {place.stage});
  }

  /// By one thread.
  void initialize(ir::Builder& b) const;
  static RingPlace start(ir::Builder& b);
  void advance(ir::Builder& b, const RingPlace& place) const;
  /// The producer's side: waits for the stage to be free, and arms its full barrier.
  void acquire(ir::Builder& b, const RingPlace& place) const;
  void wait_until_empty(ir::Builder& b, const RingPlace& place) const;
  /// Waits for every stage to be free.
  void drain(ir::Builder& b, const RingPlace& place) const;
  /// The consumers' side, by whole warps.
  void wait_until_full(ir::Builder& b, const RingPlace& place) const;
  void release(ir::Builder& b, const ir::Value& stage) const;

 private:
  [[nodiscard]] ir::FunctionRef make_release() const;

  const HopperConstants& c_;
  ir::FunctionRef stage_address_;
  ir::FunctionRef full_barrier_;
  ir::FunctionRef empty_barrier_;
  ir::FunctionRef release_;
};

}  // namespace mmagen::kernels
