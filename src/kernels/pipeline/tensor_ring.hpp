// A ring of stages in tensor memory: a Ring's barriers, with tcgen05's fences and commits.
#pragma once

#include <string>

#include "kernels/pipeline/ring.hpp"
#include "plan/parts/tcgen05/tensor_ring.hpp"

namespace mmagen::kernels {

/// The tensor cores' side is for the thread that issues products, and the other for whole warps.
class TensorRing {
 public:
  TensorRing(KernelContext& context, const TensorRingPlan& plan, const RingNames& names);

  /// By one thread.
  void initialize(ir::Builder& b) const { ring_.initialize(b); }
  RingPlace start(ir::Builder& b) const { return Ring::start(b, prefix_); }
  void advance(ir::Builder& b, const RingPlace& place) const { ring_.advance(b, place); }
  /// The stage's first, within the allocation.
  [[nodiscard]] ir::Value column(const RingPlace& place) const {
    return place.stage * plan_.stage_columns + plan_.first_column;
  }

  /// The writer's side.
  void wait_until_empty(ir::Builder& b, const RingPlace& place) const;
  void mark_full(ir::Builder& b, const RingPlace& place) const;
  void drain(ir::Builder& b, const RingPlace& place) const { ring_.drain(b, place); }

  /// The reader's side.
  void wait_until_full(ir::Builder& b, const RingPlace& place) const;
  void release(ir::Builder& b, const RingPlace& place) const;

 private:
  void arrive(ir::Builder& b, TensorRingPlan::Side side, const ir::Value& barrier) const;

  const KernelContext& context_;
  TensorRingPlan plan_;
  std::string prefix_;
  Ring ring_;
};

/// The rings of a tcgen05 main loop.
struct Tcgen05Rings {
  const Ring& operands;
  const TensorRing& accumulators;
  const TensorRing* weights = nullptr;
  const Ring* sum_scales = nullptr;
};

}  // namespace mmagen::kernels
