#include "kernels/gemm/stage_ring.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

/// Who runs the proxy fence that the PTX ISA wants between a lane's load from a stage and the TMA
/// load that overwrites it. wgmma reads in TMA's own proxy, and TMA never writes the scales.
enum class Fencer : std::uint8_t { nobody, producer, consumers };

Fencer fencer_of(const HopperPlan& plan) {
  // The loads for mma.sync may still be in flight, and only their own warp can wait for them.
  if (plan.mma.form.family != Family::wgmma) return Fencer::consumers;
  // Other loads have fed a wgmma that is over, so the fence can stay out of the consumers' loop.
  // But a producer's does not reach the other block's shared memory.
  Fencer fencer = Fencer::nobody;
  for (const Feed& feed : plan.feeds) {
    if (!feed.is_swizzled)
      fencer = std::max(fencer, feed.sharers == 1 ? Fencer::producer : Fencer::consumers);
  }
  return fencer;
}

/// `name(stage)`: the address of its entry in an array.
FunctionRef entry_address(const KernelParts& parts, std::string name, std::string summary,
                          const Value& offset, const Value& entry_bytes) {
  Scope b(parts, {.name = std::move(name), .summary = std::move(summary), .result = Scalar::u32});
  b.give(ops::dynamic_shared() + offset + b.parameter("stage", Scalar::u32) * entry_bytes);
  return b.finish();
}

}  // namespace

StageRing::StageRing(const HopperConstants& constants)
    : c_(constants),
      stage_address_(entry_address(c_.parts, "stage_address", "", 0, c_.stage_bytes)),
      full_barrier_(entry_address(c_.parts, "full_barrier",
                                  "Completes when a stage's tiles have arrived.", c_.full_offset,
                                  HopperPlan::barrier_bytes)),
      empty_barrier_(
          entry_address(c_.parts, "empty_barrier",
                        "Completes when every consumer warp of the cluster has read them.",
                        c_.empty_offset, HopperPlan::barrier_bytes)),
      release_(make_release()) {}

FunctionRef StageRing::make_release() const {
  Scope b(c_.parts,
          {.name = "release_stage",
           .summary = "Tells each producer that writes the stage that this warp is done with it."});
  const Value barrier = call(empty_barrier_, {b.parameter("stage", Scalar::u32)});
  const Value lane = ops::thread_index() % 32;
  if (fencer_of(c_.plan) == Fencer::consumers) {
    b.note("Every lane's loads must be over before TMA overwrites the stage.");
    b.run(ops::fence_async_shared());
    b.run(ops::sync_warp());
  }
  if (c_.plan.round_scales() != 0) {
    b.note("Each lane speaks for the scales that it has read, as compute-sanitizer requires.");
    b.run(ops::barrier_arrive(), {barrier});
    if (c_.plan.cluster() > 1) {
      b.when(lane == 0,
             [&] { b.run(ops::barrier_arrive_in(), {barrier, ops::rank_in_cluster() ^ 1}); });
    }
  } else if (c_.plan.cluster() == 1) {
    b.when(lane == 0, [&] { b.run(ops::barrier_arrive(), {barrier}); });
  } else {
    b.when(lane < c_.cluster_size, [&] { b.run(ops::barrier_arrive_in(), {barrier, lane}); });
  }
  return b.finish();
}

void StageRing::initialize(Builder& b) const {
  const bool has_scales = c_.plan.round_scales() != 0;
  const Value arrivals_of_a_warp = has_scales ? c_.cluster_size + 31 : c_.cluster_size;
  b.unrolled("stage", c_.stages, [&](const Value& stage) {
    b.run(ops::barrier_init(),
          {call(full_barrier_, {stage}), 1 + (has_scales ? 32 * HopperPlan::scale_warps : 0)});
    b.run(ops::barrier_init(),
          {call(empty_barrier_, {stage}), arrivals_of_a_warp * c_.plan.consumer_warps()});
  });
}

RingPlace StageRing::start(Builder& b) {
  return {b.variable("stage", literal(Scalar::u32, 0)),
          b.variable("phase", literal(Scalar::u32, 0))};
}

void StageRing::advance(Builder& b, const RingPlace& place) const {
  b.assign(place.stage, place.stage + 1);
  b.when(place.stage == c_.stages, [&] {
    b.assign(place.stage, 0);
    b.assign(place.phase, place.phase ^ 1);
  });
}

void StageRing::wait_until_empty(Builder& b, const RingPlace& place) const {
  // A new barrier counts as having finished the phase before its first, so the first lap passes.
  b.run(ops::barrier_wait(), {call(empty_barrier_, {place.stage}), place.phase ^ 1});
}

void StageRing::acquire(Builder& b, const RingPlace& place) const {
  wait_until_empty(b, place);
  if (fencer_of(c_.plan) == Fencer::producer) {
    b.note("The consumers' lanes have loaded from this stage, and TMA must come after them.");
    b.run(ops::fence_async_shared());
  }
  b.run(ops::barrier_expect(),
        {full_barrier(place), c_.plan.arriving_bytes() == c_.plan.stage_bytes()
                                  ? c_.stage_bytes
                                  : c_.plan.arriving_bytes()});
}

void StageRing::drain(Builder& b, const RingPlace& place) const {
  b.loop("i", {.end = c_.stages}, [&](const Value& /*i*/) {
    wait_until_empty(b, place);
    advance(b, place);
  });
}

void StageRing::wait_until_full(Builder& b, const RingPlace& place) const {
  b.run(ops::barrier_wait(), {full_barrier(place), place.phase});
}

void StageRing::release(Builder& b, const Value& stage) const { b.run(release_, {stage}); }

}  // namespace mmagen::kernels
