#include "ir/ops/shared_memory.hpp"

#include "ir/ops/ptx.hpp"
#include "support/text.hpp"

namespace mmagen::ir::ops {
namespace {

using enum Scalar;

Variable address(std::string name) { return {std::move(name), u32}; }

FunctionRef tensor_load(std::string name, std::string summary, int mask) {
  return ptx_statement(
      Meaning::tma_load, std::move(name), std::move(summary),
      {address("destination"), {"map", tensor_map}, {"col", i32}, {"row", i32}, address("barrier")},
      {formatted("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes{} "
                 "[$destination], [$map, {{$col, $row}}], [$barrier]{};",
                 mask == 0 ? "" : ".multicast::cluster", mask == 0 ? "" : formatted(", {}", mask))},
      mask);
}

}  // namespace

FunctionRef fence_async_shared() {
  return ptx_statement(Meaning::fence_async_shared, "fence_async_shared",
                       "Makes this thread's stores visible to TMA and the tensor cores.", {},
                       {"fence.proxy.async.shared::cta;"});
}

FunctionRef barrier_init() {
  return ptx_statement(Meaning::barrier_init, "barrier_init", "",
                       {address("barrier"), {"arrivals", u32}},
                       {"mbarrier.init.shared::cta.b64 [$barrier], $arrivals;"});
}

FunctionRef fence_barrier_init() {
  return ptx_statement(Meaning::fence_barrier_init, "fence_barrier_init", "", {},
                       {"fence.mbarrier_init.release.cluster;"});
}

FunctionRef barrier_wait() {
  return ptx_statement(Meaning::barrier_wait, "barrier_wait",
                       "Waits until the barrier's phase with this parity is over.",
                       {address("barrier"), {"parity", u32}},
                       {"{", ".reg .pred done;", "retry:",
                        "mbarrier.try_wait.parity.shared::cta.b64 done, [$barrier], $parity;",
                        "@!done bra retry;", "}"});
}

FunctionRef barrier_arrive() {
  return ptx_statement(Meaning::barrier_arrive, "barrier_arrive", "", {address("barrier")},
                       {"mbarrier.arrive.shared::cta.b64 _, [$barrier];"});
}

FunctionRef barrier_arrive_in() {
  return ptx_statement(
      Meaning::barrier_arrive, "barrier_arrive_in",
      "Arrives at the same barrier of the cluster's block `rank`.",
      {address("barrier"), {"rank", u32}},
      {"{", ".reg .b32 remote;", "mapa.shared::cluster.u32 remote, $barrier, $rank;",
       "mbarrier.arrive.shared::cluster.b64 _, [remote];", "}"});
}

FunctionRef barrier_expect() {
  return ptx_statement(Meaning::barrier_expect, "barrier_expect",
                       "Arrives, and holds the phase open until TMA has delivered `bytes`.",
                       {address("barrier"), {"bytes", u32}},
                       {"mbarrier.arrive.expect_tx.shared::cta.b64 _, [$barrier], $bytes;"});
}

FunctionRef tma_prefetch_map() {
  return ptx_statement(Meaning::hint, "prefetch_map", "", {{"map", tensor_map}},
                       {"prefetch.tensormap [$map];"});
}

FunctionRef tma_load() {
  return tensor_load("tma_load",
                     "Copies one box of a matrix; what lies outside the matrix reads as zero.", 0);
}

FunctionRef tma_multicast(int cluster) {
  return tensor_load("tma_multicast", "The same, into every block of the cluster.",
                     (1 << cluster) - 1);
}

FunctionRef tma_store() {
  return ptx_statement(
      Meaning::tma_store, "tma_store",
      "Copies one box out; what lies outside the matrix is dropped.",
      {{"map", tensor_map}, {"col", i32}, {"row", i32}, address("source")},
      {"cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [$map, {$col, $row}], [$source];",
       "cp.async.bulk.commit_group;"});
}

FunctionRef wait_for_stores() {
  return ptx_statement(
      Meaning::wait_for_stores, "wait_for_stores",
      "Waits until all but `pending` of this thread's stores have read their source.",
      {immediate("pending")}, {"cp.async.bulk.wait_group.read $pending;"});
}

}  // namespace mmagen::ir::ops
