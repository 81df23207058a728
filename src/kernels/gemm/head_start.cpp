#include "kernels/gemm/head_start.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

Value barrier_of(const HopperConstants& c) {
  return ops::dynamic_shared() + c.empty_offset + c.stages * HopperPlan::barrier_bytes;
}

}  // namespace

HeadStart::HeadStart(Scope& b, const HopperConstants& c, const Value& warp)
    : b_(b),
      c_(c),
      is_ahead_(b.let("is_ahead", warp < HopperPlan::warps_per_warpgroup)),
      phase_(b.variable("head_start_phase", literal(Scalar::u32, 0))) {}

void HeadStart::initialize(Builder& b, const HopperConstants& c) {
  b.run(ops::barrier_init(), {barrier_of(c), HopperPlan::warps_per_warpgroup});
}

/// In a shorter K, the ring would not keep the first consumer from getting two phases ahead.
Value HeadStart::applies_to(const Work& work) const {
  return work.k_end - work.k_begin > c_.plan.stages * c_.plan.tile_k;
}

void HeadStart::begin(const Work& work) {
  const int steps = c_.plan.head_start;
  const Value last_step = (work.k_end - 1) / c_.tile_k;
  held_at_ =
      b_.let("held_at", select(is_ahead_ || !applies_to(work), -1,
                               (last_step - select(work.is_last, steps, steps - 1)) * c_.tile_k));
}

void HeadStart::hold_back(const Value& k_first) const {
  b_.when(k_first == held_at_, [&] {
    b_.note("The other consumer finishes first, so that their epilogues take turns.");
    b_.run(ops::barrier_wait(), {barrier_of(c_), phase_});
    b_.assign(phase_, phase_ ^ 1);
  });
}

void HeadStart::let_go(const Work& work) const {
  b_.when(is_ahead_ && applies_to(work) && ops::thread_index() % 32 == 0,
          [&] { b_.run(ops::barrier_arrive(), {barrier_of(c_)}); });
}

}  // namespace mmagen::kernels
