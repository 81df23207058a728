#include "kernels/pipeline/stagger.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "plan/parts/warp_roles.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

Stagger::Stagger(Scope& b, const Ring& ring, const Tiling& tiling, int k_blocks, const Value& warp)
    : b_(b),
      ring_(ring),
      tile_k_(tiling.k),
      k_blocks_(k_blocks),
      is_ahead_(b.let("is_ahead", warp < warps_per_warpgroup)),
      phase_(b.variable("head_start_phase", literal(u32, 0))) {}

void Stagger::initialize(Builder& b, const Ring& ring) {
  b.run(ops::barrier_init(), {ring.end_of_barriers(), warps_per_warpgroup});
}

/// In a shorter K, the ring would not keep the first consumer from getting two phases ahead.
Value Stagger::applies_to(const Work& work) const {
  return work.k_end - work.k_begin > ring_.stages() * static_cast<int>(evaluate(tile_k_));
}

void Stagger::begin(const Work& work) {
  const Value last = (work.k_end - 1) / tile_k_;
  held_at_ =
      b_.let("held_at", select(is_ahead_ || !applies_to(work), -1,
                               (last - select(work.is_last, k_blocks_, k_blocks_ - 1)) * tile_k_));
}

void Stagger::hold_back(const Value& k_first) const {
  b_.when(k_first == held_at_, [&] {
    b_.note("The other consumer finishes first, so that their epilogues take turns.");
    b_.run(ops::barrier_wait(), {ring_.end_of_barriers(), phase_});
    b_.assign(phase_, phase_ ^ 1);
  });
}

void Stagger::let_go(const Work& work) const {
  b_.when(is_ahead_ && applies_to(work) && ops::thread_index(Vendor::nvidia) % warp_threads == 0,
          [&] { b_.run(ops::barrier_arrive(), {ring_.end_of_barriers()}); });
}

}  // namespace mmagen::kernels
