#include "kernels/stage_ring.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

/// `name(step)`: the address of the step's entry in an array with one entry for each stage.
FunctionRef entry_address(std::string name, std::string summary, const Value& offset,
                          const Value& stages, const Value& entry_bytes) {
  Builder b({.name = std::move(name), .summary = std::move(summary), .result = Scalar::u32});
  b.give(ops::dynamic_shared() + offset + b.parameter("step", Scalar::u32) % stages * entry_bytes);
  return b.finish();
}

}  // namespace

StageRing::StageRing(const HopperGemmPlan& plan)
    : stages_(constant("stages", plan.stages)),
      stage_bytes_(constant("stage_bytes", plan.stage_bytes(), "A tile of A, then one of B.")),
      releases_(plan.consumer_warps() * plan.cluster) {
  constexpr int barrier_bytes = HopperGemmPlan::barrier_bytes;
  const Value full = constant("full_offset", plan.barrier_offset());
  const Value empty = constant("empty_offset", full + stages_ * barrier_bytes);
  stage_address_ = entry_address(
      "stage_address", "Producer and consumers count their steps through the ring from 0.", 0,
      stages_, stage_bytes_);
  full_barrier_ = entry_address("full_barrier", "Completes when the step's tiles have arrived.",
                                full, stages_, barrier_bytes);
  empty_barrier_ = entry_address("empty_barrier",
                                 "Completes when every consumer warp of the cluster has read them.",
                                 empty, stages_, barrier_bytes);
  release_ = make_release(plan.cluster);
}

FunctionRef StageRing::make_release(int cluster) const {
  Builder b(
      {.name = "release_stage",
       .summary = "Tells each producer that writes the stage that this warp is done with it."});
  const Value barrier = call(empty_barrier_, {b.parameter("step", Scalar::u32)});
  const Value lane = b.let("lane", ops::thread_index() % 32);
  if (cluster == 1) {
    b.when(lane == 0, [&] { b.run(ops::barrier_arrive(), {barrier}); });
  } else {
    b.when(lane < cluster, [&] { b.run(ops::barrier_arrive_in(), {barrier, lane}); });
  }
  return b.finish();
}

void StageRing::initialize(Builder& b) const {
  b.unrolled("stage", stages_, [&](const Value& stage) {
    b.run(ops::barrier_init(), {full_barrier(stage), 1});
    b.run(ops::barrier_init(), {call(empty_barrier_, {stage}), releases_});
  });
  b.run(ops::fence_barrier_init());
}

void StageRing::wait_until_empty(Builder& b, const Value& step) const {
  // A new barrier counts as having finished the phase before its first, so the first lap passes.
  b.run(ops::barrier_wait(), {call(empty_barrier_, {step}), (step / stages_ + 1) % 2});
}

void StageRing::acquire(Builder& b, const Value& step) const {
  wait_until_empty(b, step);
  b.run(ops::barrier_expect(), {full_barrier(step), stage_bytes_});
}

void StageRing::drain(Builder& b, const Value& step) const {
  b.loop("last", {.begin = step, .end = step + stages_},
         [&](const Value& last) { wait_until_empty(b, last); });
}

void StageRing::wait_until_full(Builder& b, const Value& step) const {
  b.run(ops::barrier_wait(), {full_barrier(step), step / stages_ % 2});
}

void StageRing::release(Builder& b, const Value& step) const { b.run(release_, {step}); }

}  // namespace mmagen::kernels
