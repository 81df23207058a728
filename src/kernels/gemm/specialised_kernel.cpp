#include "kernels/gemm/specialised_kernel.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/epilogue/exits/tma_exit.hpp"
#include "kernels/gemm/consumer.hpp"
#include "kernels/host/launching.hpp"
#include "kernels/load/row_gather.hpp"
#include "kernels/load/stage_scales.hpp"
#include "kernels/load/tensor_map.hpp"
#include "kernels/load/tma.hpp"
#include "kernels/pipeline/stagger.hpp"
#include "kernels/pipeline/warp_roles.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

namespace {

Value started_barrier(const KernelContext& context, const Ring& ring) {
  Scope b(context, {.name = "started_barrier",
                    .summary = "Completes when the producer has seen the previous kernel end.",
                    .result = u32});
  b.give(ring.end_of_barriers() + RingPlan::barrier_bytes);
  return call(b.finish());
}

/// By one thread of the calling warp.
void prefetch_weights(Scope& b, const KernelParts& parts, const std::vector<Value>& input_maps,
                      const Value& started) {
  const SpecialisedPipeline& pipeline = *parts.plan.specialised();
  std::vector<Value> maps;
  for (std::size_t i = 0; i < input_maps.size(); ++i) {
    if (pipeline.loads[i].is_weights) maps.push_back(input_maps[i]);
  }
  const FunctionRef prefetcher =
      tma_prefetcher(b.context, pipeline.loads, parts.scheduler, pipeline.prefetch, started);
  b.when(ops::elect_one(), [&] { b.run_closure(prefetcher, maps); });
}

}  // namespace

FunctionRef specialised_kernel(const std::string& symbol, KernelParts& parts) {
  const SpecialisedPipeline& pipeline = *parts.plan.specialised();
  const TileScheduler& scheduler = parts.scheduler;
  const Ring ring(parts.context, pipeline.ring, scheduler.tiling.cluster_size);
  std::optional<WorkSlots> slots;
  if (const auto& offset = pipeline.work_slots_offset)
    slots.emplace(parts.context, scheduler, ring, *offset);
  Scope b(parts.context,
          parts.header(
              symbol,
              "Warp-specialised: the first warpgroups consume, and the warp after them produces. "
              "The CTAs are persistent."));
  std::vector<Value> input_maps;
  input_maps.reserve(pipeline.loads.size());
  for (const TmaLoadPlan& load : pipeline.loads)
    input_maps.push_back(b.parameter(map_name(load), tensor_map));
  const Value d_map =
      parts.plan.epilogue.stores_by_tma() ? b.parameter("d_map", tensor_map) : Value();
  const Value started = pipeline.prefetch != 0 ? started_barrier(parts.context, ring) : Value();

  b.run(ops::pdl_trigger());
  b.when(ops::thread_index(Vendor::nvidia) == 0, [&] {
    for (const Value& map : input_maps) b.run(ops::tma_prefetch_map(), {map});
    ring.initialize(b);
    if (pipeline.stagger != 0) Stagger::initialize(b, ring);
    if (started) b.run(ops::barrier_init(), {started, 1});
    b.run(ops::fence_barrier_init());
  });
  // By a thread that never stores with it, as SentryWard's proofs need.
  b.when(d_map ? ops::thread_index(Vendor::nvidia) == 1 : literal(boolean, 0),
         [&] { b.run(ops::tma_prefetch_map(), {d_map}); });
  scheduler.prepare(b);
  // The cluster's barrier would not order the writes to a table.
  if (scheduler.plan.cluster() == 1 || scheduler.plan.group_table_offset)
    b.run(ops::sync_block(Vendor::nvidia));
  if (scheduler.plan.cluster() > 1) b.run(ops::cluster_barrier());
  b.blank_line();

  const Value warp = b.let(
      "warp", ops::warp_uniform(ops::thread_index(Vendor::nvidia) / warp_threads, Vendor::nvidia));
  run_roles(b, pipeline.roles, warp, [&](WarpDuty duty, int first_warp) {
    switch (duty) {
      case WarpDuty::consume:
        return b.run_closure(consumer(parts, ring, slots),
                             d_map ? std::vector{warp, d_map} : std::vector{warp});
      case WarpDuty::load:
        return b.when(ops::elect_one(), [&] {
          b.run_closure(tma_producer(b.context, pipeline.loads, scheduler, ring, started, slots),
                        input_maps);
        });
      case WarpDuty::prefetch: return prefetch_weights(b, parts, input_maps, started);
      case WarpDuty::load_scales:
        if (started) {
          b.when(warp == first_warp, [&] { prefetch_weights(b, parts, input_maps, started); });
          b.run(ops::sync_warp(Vendor::nvidia));
        }
        return b.run_closure(scale_producer(b.context, present(pipeline.scales), scheduler, ring),
                             {ops::thread_index(Vendor::nvidia) - first_warp * warp_threads});
      case WarpDuty::gather:
        return b.run_closure(row_gatherer(b.context, present(pipeline.gather), scheduler, ring),
                             {ops::thread_index(Vendor::nvidia) - first_warp * warp_threads});
      case WarpDuty::issue:
      case WarpDuty::fill: fail(Exit::bug, "only tcgen05's kernel has that role");
    }
  });
  return b.finish();
}

std::vector<Value> encode_tensor_maps(Scope& b, const KernelPlan& plan) {
  Value is_empty = literal(boolean, 0);
  if ((plan.gemm.promises_vectors() || plan.gathers()) && !plan.gemm.k &&
      !plan.specialised()->loads.empty()) {
    b.note("With no K nothing is loaded, but a map must still describe some memory.");
    is_empty = b.let("is_empty", b.args.k == 0);
  }
  std::vector<std::pair<std::string, ops::TensorMapSource>> sources;
  for (const TmaLoadPlan& load : plan.specialised()->loads)
    sources.emplace_back(map_name(load), map_source(b, load, is_empty));
  if (plan.epilogue.stores_by_tma())
    sources.emplace_back("d_map", map_source(b, present(plan.epilogue.buffered)));
  std::vector<Value> maps;
  for (const auto& [name, source] : sources) {
    maps.push_back(b.declare({name, tensor_map, Storage::variable}));
    give_if(b, !ops::encode_tensor_map(maps.back(), source), Status::launch_failed);
  }
  return maps;
}

}  // namespace mmagen::kernels
