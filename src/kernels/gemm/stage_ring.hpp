// A ring of shared-memory stages between one producer and the consumers of a cluster. Each stage
// has a full barrier, which TMA completes, and an empty one, at which every consumer warp arrives.
// Both sides count their steps from 0; the ring alone turns a step into a stage and a phase.
#pragma once

#include "kernels/gemm/hopper_constants.hpp"

namespace mmagen::kernels {

class StageRing {
 public:
  explicit StageRing(const HopperConstants& constants);

  [[nodiscard]] ir::Value stage_address(const ir::Value& step) const {
    return ir::call(stage_address_, {step});
  }
  [[nodiscard]] ir::Value full_barrier(const ir::Value& step) const {
    return ir::call(full_barrier_, {step});
  }

  /// By one thread.
  void initialize(ir::Builder& b) const;
  /// The producer's side: waits for the stage to be free, and arms its full barrier.
  void acquire(ir::Builder& b, const ir::Value& step) const;
  /// Waits for every stage to be free.
  void drain(ir::Builder& b, const ir::Value& step) const;
  /// The consumers' side, by whole warps.
  void wait_until_full(ir::Builder& b, const ir::Value& step) const;
  void release(ir::Builder& b, const ir::Value& step) const;

 private:
  [[nodiscard]] ir::FunctionRef make_release() const;
  void wait_until_empty(ir::Builder& b, const ir::Value& step) const;

  const HopperConstants& c_;
  ir::FunctionRef stage_address_;
  ir::FunctionRef full_barrier_;
  ir::FunctionRef empty_barrier_;
  ir::FunctionRef release_;
};

}  // namespace mmagen::kernels
