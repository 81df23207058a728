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

Value dynamic_shared() {
  return call(operation("dynamic_shared", "", u32, {}, {.meaning = Meaning::dynamic_shared}));
}

Value shared_address(const Value& array) {
  Variable parameter = *array.variable();
  parameter.name = "array";
  parameter.storage = Storage::value;
  return call(operation("shared_address", "", u32, {parameter},
                        {.meaning = Meaning::shared_address,
                         .source = "uint32_t(__cvta_generic_to_shared(&$array))"}),
              {array});
}

Value load_shared(Scalar type, const Value& address) {
  return call(
      operation(formatted("load_shared_b{}", bits_of(type)), "", type, {{"address", u32}},
                {.meaning = Meaning::load_shared,
                 .effects = Effects::memory,
                 .assembly = {formatted("ld.shared.b{} $result, [$address];", bits_of(type))}}),
      {address});
}

FunctionRef store_shared(Scalar type, int count) {
  std::vector<Variable> parameters{address("address")};
  std::vector<std::string> values;
  for (const char name : std::string_view("xyzw", static_cast<std::size_t>(count))) {
    // PTX has no 8-bit registers.
    parameters.push_back({std::string(1, name), type == u8 ? u32 : type});
    values.push_back(formatted("${}", name));
  }
  return ptx_statement(Meaning::store_shared, formatted("store_shared_b{}", count * bits_of(type)),
                       "", parameters,
                       {count == 1 ? formatted("st.shared.b{} [$address], $x;", bits_of(type))
                                   : formatted("st.shared.v{}.b{} [$address], {{{}}};", count,
                                               bits_of(type), join(values, ", "))},
                       bits_of(type) / 8);
}

FunctionRef store_matrices() {
  return ptx_statement(Meaning::store_matrices, "store_matrices",
                       "Stores four 8 x 8 matrices; each lane names one row.",
                       {address("row"), {"x", u32}, {"y", u32}, {"z", u32}, {"w", u32}},
                       {"stmatrix.sync.aligned.m8n8.x4.shared.b16 [$row], {$x, $y, $z, $w};"});
}

Value pack_pair(Element type, const Value& low, const Value& high) {
  return call(operation(formatted("pack_{}", type), "", u32, {{"low", f32}, {"high", f32}},
                        {.meaning = Meaning::pack_pair,
                         .assembly = {formatted("cvt.rn.{}x2.f32 $result, $high, $low;", type)},
                         .element = type}),
              {low, high});
}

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
