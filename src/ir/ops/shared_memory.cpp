#include "ir/ops/shared_memory.hpp"

#include <algorithm>
#include <iterator>

#include "ir/ops/ptx.hpp"
#include "support/text.hpp"

namespace mmagen::ir::ops {
namespace {

using enum Scalar;

Variable address(std::string name) { return {std::move(name), u32}; }

/// `first`, the map and a box's coordinates, then `last`.
std::vector<Variable> box_parameters(std::vector<Variable> first, bool batched,
                                     const std::vector<Variable>& last) {
  first.insert(first.end(), {{"map", tensor_map}, {"col", i32}, {"row", i32}});
  if (batched) first.push_back({"batch", i32});
  first.insert(first.end(), last.begin(), last.end());
  return first;
}

std::string_view box_text(bool batched) {
  return batched ? "[$map, {$col, $row, $batch}]" : "[$map, {$col, $row}]";
}

std::string name_with(std::string_view name, Eviction eviction) {
  return eviction == Eviction::normal ? std::string(name)
                                      : formatted("{}_evict_{}", name, eviction);
}

std::vector<std::string> copy_lines(std::string_view mnemonic, std::string_view operands,
                                    Eviction eviction) {
  if (eviction == Eviction::normal) return {formatted("{} {};", mnemonic, operands)};
  return {"{", ".reg .b64 policy;",
          formatted("createpolicy.fractional.L2::evict_{}.b64 policy;", eviction),
          formatted("{}.L2::cache_hint {}, policy;", mnemonic, operands), "}"};
}

FunctionRef tensor_load(std::string_view name, std::string summary, int mask, bool batched,
                        Eviction eviction) {
  std::vector last{address("barrier")};
  if (mask != 0) last.push_back(preset("ctas", mask));
  const std::string mnemonic =
      formatted("cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes{}",
                batched ? 3 : 2, mask == 0 ? "" : ".multicast::cluster");
  const std::string operands =
      formatted("[$destination], {}, [$barrier]{}", box_text(batched), mask == 0 ? "" : ", $ctas");
  return ptx_statement(Meaning::tma_load, name_with(name, eviction), std::move(summary),
                       box_parameters({address("destination")}, batched, last),
                       copy_lines(mnemonic, operands, eviction), mask);
}

}  // namespace

FunctionRef fence_async_shared() {
  return ptx_statement(Meaning::fence_async_shared, "fence_async_shared",
                       "Orders earlier loads and stores before those of TMA and the tensor cores.",
                       {}, {"fence.proxy.async.shared::cta;"});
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

FunctionRef cluster_barrier() {
  return ptx_statement(
      Meaning::sync_cluster, "cluster_barrier",
      "The cluster's threads meet. Relaxed, since a release would fence the whole GPU.", {},
      {"barrier.cluster.arrive.relaxed;", "barrier.cluster.wait;"});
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
      "Arrives at the same barrier of the cluster's CTA `rank`.",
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

FunctionRef barrier_expect_in() {
  return ptx_statement(
      Meaning::barrier_expect, "barrier_expect_in",
      "Arrives at the same barrier of the cluster's CTA `rank`, and holds its phase open until TMA "
      "has delivered `bytes`.",
      {address("barrier"), {"rank", u32}, {"bytes", u32}},
      {"{", ".reg .b32 remote;", "mapa.shared::cluster.u32 remote, $barrier, $rank;",
       "mbarrier.arrive.expect_tx.shared::cluster.b64 _, [remote], $bytes;", "}"});
}

FunctionRef tma_prefetch_map() {
  return ptx_statement(Meaning::hint, "prefetch_map", "", {{"map", tensor_map}},
                       {"prefetch.tensormap [$map];"});
}

FunctionRef tma_prefetch(bool batched) {
  return ptx_statement(Meaning::tma_prefetch, "tma_prefetch", "Brings one box of a matrix into L2.",
                       box_parameters({}, batched, {}),
                       {formatted("cp.async.bulk.prefetch.tensor.{}d.L2.global {};",
                                  batched ? 3 : 2, box_text(batched))});
}

FunctionRef tma_load(bool batched, Eviction eviction) {
  return tensor_load("tma_load",
                     "Copies one box of a matrix; what lies outside the matrix reads as zero.", 0,
                     batched, eviction);
}

FunctionRef tma_multicast(int cluster, bool batched, Eviction eviction) {
  return tensor_load("tma_multicast",
                     "Multicasts one box to the CTAs of the cluster in the mask `ctas`.",
                     (1 << cluster) - 1, batched, eviction);
}

FunctionRef tma_load_for_pair(bool batched, Eviction eviction) {
  std::vector<std::string> lines{"{", ".reg .b32 remote;",
                                 "mapa.shared::cluster.u32 remote, $barrier, $rank;"};
  std::ranges::copy(
      copy_lines(formatted("cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::"
                           "complete_tx::bytes.cta_group::2",
                           batched ? 3 : 2),
                 formatted("[$destination], {}, [remote]", box_text(batched)), eviction),
      std::back_inserter(lines));
  lines.emplace_back("}");
  return ptx_statement(
      Meaning::tma_load, name_with("tma_load_for_pair", eviction),
      "Copies one box into this CTA, and reports it to the barrier of the pair's CTA `rank`.",
      box_parameters({address("destination")}, batched, {address("barrier"), preset("rank", 0)}),
      lines);
}

FunctionRef tma_store(bool batched) {
  return ptx_statement(
      Meaning::tma_store, "tma_store",
      "Copies one box out; what lies outside the matrix is dropped.",
      box_parameters({}, batched, {address("source")}),
      {formatted("cp.async.bulk.tensor.{}d.global.shared::cta.bulk_group {}, [$source];",
                 batched ? 3 : 2, box_text(batched)),
       "cp.async.bulk.commit_group;"});
}

FunctionRef wait_for_stores() {
  return ptx_statement(
      Meaning::wait_for_stores, "wait_for_stores",
      "Waits until all but `pending` of this thread's stores have read their source.",
      {immediate("pending")}, {"cp.async.bulk.wait_group.read $pending;"});
}

}  // namespace mmagen::ir::ops
