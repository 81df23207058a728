#include "kernels/gemm/stage_ring.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

/// `name(step)`: the address of the step's entry in an array with one entry for each stage.
FunctionRef entry_address(const KernelParts& parts, std::string name, std::string summary,
                          const Value& offset, const Value& stages, const Value& entry_bytes) {
  Scope b(parts, {.name = std::move(name), .summary = std::move(summary), .result = Scalar::u32});
  b.give(ops::dynamic_shared() + offset + b.parameter("step", Scalar::u32) % stages * entry_bytes);
  return b.finish();
}

}  // namespace

StageRing::StageRing(const HopperConstants& constants)
    : c_(constants),
      stage_address_(
          entry_address(c_.parts, "stage_address",
                        "Producer and consumers count their steps through the ring from 0.", 0,
                        c_.stages, c_.stage_bytes)),
      full_barrier_(entry_address(c_.parts, "full_barrier",
                                  "Completes when a step's tiles have arrived.", c_.full_offset,
                                  c_.stages, HopperPlan::barrier_bytes)),
      empty_barrier_(
          entry_address(c_.parts, "empty_barrier",
                        "Completes when every consumer warp of the cluster has read them.",
                        c_.empty_offset, c_.stages, HopperPlan::barrier_bytes)),
      release_(make_release()) {}

FunctionRef StageRing::make_release() const {
  Scope b(c_.parts,
          {.name = "release_stage",
           .summary = "Tells each producer that writes the stage that this warp is done with it."});
  const Value barrier = call(empty_barrier_, {b.parameter("step", Scalar::u32)});
  const Value lane = b.let("lane", ops::thread_index() % 32);
  if (c_.plan.cluster() == 1) {
    b.when(lane == 0, [&] { b.run(ops::barrier_arrive(), {barrier}); });
  } else {
    b.when(lane < c_.cluster_size, [&] { b.run(ops::barrier_arrive_in(), {barrier, lane}); });
  }
  return b.finish();
}

void StageRing::initialize(Builder& b) const {
  b.unrolled("stage", c_.stages, [&](const Value& stage) {
    b.run(ops::barrier_init(), {full_barrier(stage), 1});
    b.run(ops::barrier_init(),
          {call(empty_barrier_, {stage}), c_.cluster_size * c_.plan.consumer_warps()});
  });
  b.run(ops::fence_barrier_init());
}

void StageRing::wait_until_empty(Builder& b, const Value& step) const {
  // A new barrier counts as having finished the phase before its first, so the first lap passes.
  b.run(ops::barrier_wait(), {call(empty_barrier_, {step}), (step / c_.stages + 1) % 2});
}

void StageRing::acquire(Builder& b, const Value& step) const {
  wait_until_empty(b, step);
  b.run(ops::barrier_expect(), {full_barrier(step), c_.stage_bytes});
}

void StageRing::drain(Builder& b, const Value& step) const {
  b.loop("last", {.begin = step, .end = step + c_.stages},
         [&](const Value& last) { wait_until_empty(b, last); });
}

void StageRing::wait_until_full(Builder& b, const Value& step) const {
  b.run(ops::barrier_wait(), {full_barrier(step), step / c_.stages % 2});
}

void StageRing::release(Builder& b, const Value& step) const { b.run(release_, {step}); }

}  // namespace mmagen::kernels
