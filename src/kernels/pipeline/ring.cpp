#include "kernels/pipeline/ring.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/tcgen05.hpp"
#include "ir/ops/thread.hpp"
#include "plan/parts/warp_roles.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// `name(stage)`: the address of its entry in an array.
FunctionRef entry_address(const KernelContext& context, std::string name, std::string summary,
                          const Value& offset, const Value& entry_bytes) {
  Scope b(context, {.name = std::move(name), .summary = std::move(summary), .result = u32});
  b.give(ops::dynamic_shared(Vendor::nvidia) + offset + b.parameter("stage", u32) * entry_bytes);
  return b.finish();
}

}  // namespace

void arrive_by_commit(Builder& b, const KernelContext& context, int cta_group,
                      const Value& barrier) {
  b.run(context.own(*ops::tcgen05_commit(cta_group)),
        cta_group == 1 ? std::vector{barrier} : std::vector{barrier, hexadecimal(u16, 0b11)});
}

void arrive_for_warp(Builder& b, int cta_group, const Value& barrier) {
  b.run(ops::sync_warp(Vendor::nvidia));
  b.when(ops::thread_index(Vendor::nvidia) % warp_threads == 0, [&] {
    cta_group == 1 ? b.run(ops::barrier_arrive(), {barrier})
                   : b.run(ops::barrier_arrive_in(), {barrier, 0});
  });
}

Ring::Ring(KernelContext& context, const RingPlan& plan, Value cluster_size, RingNames names)
    : plan_(plan),
      names_(std::move(names)),
      cluster_size_(std::move(cluster_size)),
      stages_(context.constant(names_.prefix + "stages", plan.stages)),
      stage_bytes_(plan.stage_bytes == 0 ? 0
                                         : context.constant(names_.prefix + "stage_bytes",
                                                            plan.stage_bytes, names_.stage)),
      full_offset_(context.constant(names_.prefix + "full_offset", plan.barrier_offset,
                                    "Of the mbarriers in shared memory.")),
      empty_offset_(context.constant(names_.prefix + "empty_offset",
                                     full_offset_ + stages_ * RingPlan::barrier_bytes)),
      stage_address_(
          entry_address(context, names_.prefix + "stage_address", "", plan.offset, stage_bytes_)),
      full_barrier_(entry_address(context, names_.prefix + "full_barrier", names_.full,
                                  full_offset_, RingPlan::barrier_bytes)),
      empty_barrier_(entry_address(context, names_.prefix + "empty_barrier", names_.empty,
                                   empty_offset_, RingPlan::barrier_bytes)),
      release_(make_release(context)),
      advance_(make_advance(context)) {}

FunctionRef Ring::make_advance(const KernelContext& context) const {
  Scope b(context, {.name = formatted("next_{}stage", names_.prefix),
                    .summary = "The phase flips on each lap of the ring."});
  const Value stage = b.parameter({"stage", u32, Storage::variable});
  const Value phase = b.parameter({"phase", u32, Storage::variable});
  b.assign(stage, stage + 1);
  b.when(stage == stages_, [&] {
    b.assign(stage, 0);
    b.assign(phase, phase ^ 1);
  });
  return b.finish();
}

FunctionRef Ring::make_release(const KernelContext& context) const {
  const std::string name = formatted("release_{}stage", names_.prefix);
  if (plan_.release == RingPlan::Release::commit) {
    Scope b(context, {.name = name, .summary = "Frees the stage once the products have read it."});
    arrive_by_commit(b, context, plan_.cta_group,
                     call(empty_barrier_, {b.parameter("stage", u32)}));
    return b.finish();
  }
  Scope b(context,
          {.name = name,
           .summary = "Tells each producer that writes the stage that this warp is done with it."});
  const Value barrier = call(empty_barrier_, {b.parameter("stage", u32)});
  const Value lane = ops::thread_index(Vendor::nvidia) % warp_threads;
  if (plan_.fence == RingPlan::Fence::consumers) {
    b.note("Every lane's loads must be over before TMA overwrites the stage.");
    b.run(ops::fence_async_shared());
    b.run(ops::sync_warp(Vendor::nvidia));
  }
  if (plan_.release == RingPlan::Release::every_lane) {
    b.note(
        "Every lane has read scales, so every lane arrives, or compute-sanitizer reports a race.");
    b.run(ops::barrier_arrive(), {barrier});
    if (evaluate(cluster_size_) > 1) {
      b.when(lane == 0,
             [&] { b.run(ops::barrier_arrive_in(), {barrier, ops::rank_in_cluster() ^ 1}); });
    }
  } else if (evaluate(cluster_size_) == 1) {
    b.when(lane == 0, [&] { b.run(ops::barrier_arrive(), {barrier}); });
  } else {
    b.when(lane < cluster_size_, [&] { b.run(ops::barrier_arrive_in(), {barrier, lane}); });
  }
  return b.finish();
}

Value Ring::end_of_barriers() const {
  return ops::dynamic_shared(Vendor::nvidia) + empty_offset_ + stages_ * RingPlan::barrier_bytes;
}

void Ring::initialize(Builder& b) const {
  const Value arrivals_of_a_warp = plan_.release == RingPlan::Release::every_lane
                                       ? cluster_size_ + (warp_threads - 1)
                                       : cluster_size_;
  b.unrolled("stage", stages_, [&](const Value& stage) {
    b.run(ops::barrier_init(), {call(full_barrier_, {stage}), plan_.filling_threads});
    b.run(ops::barrier_init(),
          {call(empty_barrier_, {stage}), plan_.release == RingPlan::Release::commit
                                              ? 1
                                              : arrivals_of_a_warp * plan_.releasing_warps});
  });
}

RingPlace Ring::start(Builder& b, const std::string& prefix) {
  return {b.variable(prefix + "stage", literal(u32, 0)),
          b.variable(prefix + "phase", literal(u32, 0))};
}

void Ring::advance(Builder& b, const RingPlace& place) const {
  b.run(advance_, {place.stage, place.phase});
}

void Ring::wait_until_empty(Builder& b, const RingPlace& place) const {
  // A new barrier counts as having finished the phase before its first, so the first lap passes.
  b.run(ops::barrier_wait(), {call(empty_barrier_, {place.stage}), place.phase ^ 1});
}

void Ring::acquire(Builder& b, const RingPlace& place) const {
  wait_until_empty(b, place);
  if (plan_.fence == RingPlan::Fence::producer) {
    b.note("The consumers' lanes have loaded from this stage, and TMA must come after them.");
    b.run(ops::fence_async_shared());
  }
  const Value bytes =
      plan_.arriving_bytes == plan_.stage_bytes ? stage_bytes_ : plan_.arriving_bytes;
  plan_.cta_group == 1 ? b.run(ops::barrier_expect(), {full_barrier(place), bytes})
                       : b.run(ops::barrier_expect_in(), {full_barrier(place), 0, bytes});
}

void Ring::mark_filled(Builder& b, const RingPlace& place) const {
  b.run(ops::fence_async_shared());
  arrive_for_warp(b, plan_.cta_group, full_barrier(place));
}

void Ring::drain(Builder& b, const RingPlace& place) const {
  b.loop("i", {.end = stages_}, [&](const Value& /*i*/) {
    wait_until_empty(b, place);
    advance(b, place);
  });
}

void Ring::wait_until_full(Builder& b, const RingPlace& place) const {
  b.run(ops::barrier_wait(), {full_barrier(place), place.phase});
  if (plan_.fences_after_wait) b.run(ops::fence_async_shared());
}

void Ring::release(Builder& b, const Value& stage) const { b.run(release_, {stage}); }

}  // namespace mmagen::kernels
