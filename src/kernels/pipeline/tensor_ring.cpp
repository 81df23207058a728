#include "kernels/pipeline/tensor_ring.hpp"

#include "ir/ops/tcgen05.hpp"

namespace mmagen::kernels {

using namespace ir;

TensorRing::TensorRing(KernelContext& context, const TensorRingPlan& plan, const RingNames& names)
    : context_(context),
      plan_(plan),
      prefix_(names.prefix),
      ring_(context, plan.barriers(), plan.cta_group, names) {}

void TensorRing::wait_until_empty(Builder& b, const RingPlace& place) const {
  ring_.wait_until_empty(b, place);
  b.run(ops::tensor_fence_after_sync());
}

void TensorRing::wait_until_full(Builder& b, const RingPlace& place) const {
  ring_.wait_until_full(b, place);
  b.run(ops::tensor_fence_after_sync());
}

void TensorRing::mark_full(Builder& b, const RingPlace& place) const {
  arrive(b, plan_.writer, ring_.full_barrier(place));
}

void TensorRing::release(Builder& b, const RingPlace& place) const {
  using enum TensorRingPlan::Side;
  arrive(b, plan_.writer == warps ? tensor_cores : warps, ring_.empty_barrier(place));
}

void TensorRing::arrive(Builder& b, TensorRingPlan::Side side, const Value& barrier) const {
  if (side == TensorRingPlan::Side::tensor_cores)
    return arrive_by_commit(b, context_, plan_.cta_group, barrier);
  b.run(ops::tensor_fence_before_sync());
  arrive_for_warp(b, plan_.cta_group, barrier);
}

}  // namespace mmagen::kernels
