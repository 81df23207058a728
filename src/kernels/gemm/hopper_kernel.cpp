#include "kernels/gemm/hopper_kernel.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/head_start.hpp"
#include "kernels/gemm/hopper_consumer.hpp"
#include "kernels/gemm/hopper_producer.hpp"
#include "kernels/gemm/stage_scales.hpp"

namespace mmagen::kernels {

using namespace ir;

FunctionRef hopper_kernel(std::string name, const HopperConstants& c) {
  const HopperPlan& plan = c.plan;
  const StageRing ring(c);
  Scope b(c.parts, {.name = std::move(name),
                    .summary = formatted("The first warpgroups multiply, and the warp after them "
                                         "loads. Blocks stay until the tiles run out.{}",
                                         plan.gemm.is_transposed() ? transposed_note : ""),
                    .side = Side::kernel,
                    .launch = {c.threads, c.cluster_size, c.shared_bytes}});
  std::vector<Value> inputs;
  inputs.reserve(plan.feeds.size());
  for (const Feed& feed : plan.feeds)
    inputs.push_back(b.parameter(feed.name + "_map", Scalar::tensor_map));
  std::vector<Value> maps = inputs;
  if (plan.stores_by_tma()) maps.push_back(b.parameter("d_map", Scalar::tensor_map));
  b.run(ops::allow_next_grid());
  b.when(ops::thread_index() == 0, [&] {
    for (const Value& map : maps) b.run(ops::tma_prefetch_map(), {map});
    ring.initialize(b);
    if (plan.head_start != 0) HeadStart::initialize(b, c);
    b.run(ops::fence_barrier_init());
  });
  b.run(plan.cluster() == 1 ? ops::sync_block() : ops::share_barriers());
  b.blank_line();
  const Value warp = b.let("warp", ops::warp_uniform(ops::thread_index() / 32));
  b.when(
      warp >= plan.consumer_warps(),
      [&] {
        if (plan.registers) b.run(ops::give_up_registers(plan.registers->producer));
        const Builder::Body produce_scales = [&] {
          const int first = 32 * (plan.consumer_warps() + 1);
          b.run_with(scale_producer(c, ring), {ops::thread_index() - first});
        };
        b.when(
            plan.has_producer_warpgroup() ? warp == plan.consumer_warps()
                                          : literal(Scalar::boolean, 1),
            [&] {
              b.when(ops::elect_one(), [&] { b.run_with(hopper_producer(c, ring), inputs); });
            },
            plan.round_scales() == 0 ? Builder::Body() : produce_scales);
      },
      [&] {
        if (plan.registers) b.run(ops::take_registers(plan.registers->consumer));
        std::vector arguments{warp};
        if (plan.stores_by_tma()) arguments.push_back(maps.back());
        b.run_with(hopper_consumer(c, ring), arguments);
      });
  return b.finish();
}

}  // namespace mmagen::kernels
