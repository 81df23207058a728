// The barriers and phases of a ring of stages; plan/parts/ring.hpp describes it.
#pragma once

#include <string>

#include "kernels/scope.hpp"
#include "plan/parts/ring.hpp"

namespace mmagen::kernels {

/// One side's place in the ring. Both are counters, because deriving them from the k-block's number
/// would put a division between one k-block's products and the next's.
struct RingPlace {
  ir::Value stage;
  ir::Value phase;
};

/// How the generated code speaks of a ring. The defaults are for that of a kernel's operands.
struct RingNames {
  std::string prefix;
  std::string stage = "A tile of A, then one of B.";
  std::string full = "Completes when a stage's tiles have arrived.";
  std::string empty = "Completes when every consumer warp of the cluster has read a stage.";
};

/// tcgen05.commit: arrives at `barrier`, in each CTA of the group, once this thread's products are
/// done.
void arrive_by_commit(ir::Builder& b, const KernelContext& context, int cta_group,
                      const ir::Value& barrier);
/// One arrival for the whole warp, in the group's even CTA.
void arrive_for_warp(ir::Builder& b, int cta_group, const ir::Value& barrier);

class Ring {
 public:
  /// The consumers of `cluster_size` CTAs release each stage to the producers of them all.
  Ring(KernelContext& context, const RingPlan& plan, ir::Value cluster_size, RingNames names = {});

  [[nodiscard]] int stages() const { return plan_.stages; }
  [[nodiscard]] const ir::Value& stage_bytes() const { return stage_bytes_; }
  [[nodiscard]] ir::Value stage_address(const RingPlace& place) const {
    return ir::call(stage_address_, {place.stage});
  }
  [[nodiscard]] ir::Value full_barrier(const RingPlace& place) const {
    return ir::call(full_barrier_, {place.stage});
  }

  [[nodiscard]] ir::Value empty_barrier(const RingPlace& place) const {
    return ir::call(empty_barrier_, {place.stage});
  }

  /// The address that follows the last barrier.
  [[nodiscard]] ir::Value end_of_barriers() const;

  /// By one thread.
  void initialize(ir::Builder& b) const;
  static RingPlace start(ir::Builder& b, const std::string& prefix = "");
  void advance(ir::Builder& b, const RingPlace& place) const;
  /// The producer's side: waits for the stage to be free, and arms its full barrier.
  void acquire(ir::Builder& b, const RingPlace& place) const;
  void wait_until_empty(ir::Builder& b, const RingPlace& place) const;
  /// By a warp that has written its part of the stage for the tensor cores.
  void mark_filled(ir::Builder& b, const RingPlace& place) const;
  /// Waits for every stage to be free.
  void drain(ir::Builder& b, const RingPlace& place) const;
  /// The consumers' side, by whole warps or by the thread that commits.
  void wait_until_full(ir::Builder& b, const RingPlace& place) const;
  void release(ir::Builder& b, const ir::Value& stage) const;

 private:
  [[nodiscard]] ir::FunctionRef make_advance(const KernelContext& context) const;
  [[nodiscard]] ir::FunctionRef make_release(const KernelContext& context) const;

  RingPlan plan_;
  RingNames names_;
  ir::Value cluster_size_;
  ir::Value stages_;
  ir::Value stage_bytes_;
  ir::Value full_offset_;
  ir::Value empty_offset_;
  ir::FunctionRef stage_address_;
  ir::FunctionRef full_barrier_;
  ir::FunctionRef empty_barrier_;
  ir::FunctionRef release_;
  ir::FunctionRef advance_;
};

}  // namespace mmagen::kernels
