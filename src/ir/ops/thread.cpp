#include "ir/ops/thread.hpp"

#include "ir/ops/ptx.hpp"
#include "support/text.hpp"

namespace mmagen::ir::ops {
namespace {

using enum Scalar;

/// `source` is how CUDA C++ names the register, if it does.
Value special_register(Meaning meaning, const std::string& name, const std::string& ptx,
                       std::string source = "") {
  return call(operation(
      name, "", u32, {},
      {.meaning = meaning,
       .assembly = {formatted("mov.u32 $result, %{};", replace_all(ptx, "cluster.", "cluster_"))},
       .intrinsic = Intrinsic{"llvm.nvvm.read.ptx.sreg." + ptx},
       .source = std::move(source)}));
}

Value count_lanes_below(std::string_view half, const Value& start) {
  const std::string name = formatted("mbcnt_{}", half);
  return call(operation(name, "", u32, {{"start", u32}},
                        {.meaning = Meaning::lanes_below,
                         .intrinsic = Intrinsic{formatted("llvm.amdgcn.mbcnt.{}", half),
                                                "",
                                                {{.constant = -1}, {"start"}}},
                         .source = formatted("__builtin_amdgcn_{}(~0u, $start)", name),
                         .number = half == "lo" ? 0 : 32}),
              {start});
}

Value linear_thread_index() {
  const auto read = [](Meaning meaning, const char* ptx, const char* source) {
    return special_register(meaning, source, ptx, source);
  };
  return read(Meaning::thread_index, "tid.x", "threadIdx.x") +
         read(Meaning::block_threads, "ntid.x", "blockDim.x") *
             (read(Meaning::unused_index, "tid.y", "threadIdx.y") +
              read(Meaning::unused_dimension, "ntid.y", "blockDim.y") *
                  read(Meaning::unused_index, "tid.z", "threadIdx.z"));
}

}  // namespace

Value lane_id(Vendor vendor, int lanes) {
  if (vendor == Vendor::nvidia && lanes == 32)
    return special_register(Meaning::lane_index, "lane_id", "laneid");
  Builder b({.name = "lane_id", .result = u32});
  if (vendor == Vendor::nvidia) {
    b.give(linear_thread_index() % lanes);
  } else {
    b.give(lanes == 32 ? count_lanes_below("lo", 0)
                       : count_lanes_below("hi", count_lanes_below("lo", 0)));
  }
  return call(b.finish());
}

Value thread_index() {
  return special_register(Meaning::thread_index, "thread_index", "tid.x", "threadIdx.x");
}
Value block_index() {
  return special_register(Meaning::block_index, "block_index", "ctaid.x", "blockIdx.x");
}
Value grid_blocks() {
  return special_register(Meaning::grid_blocks, "grid_blocks", "nctaid.x", "gridDim.x");
}
Value rank_in_cluster() {
  return special_register(Meaning::rank_in_cluster, "rank_in_cluster", "cluster.ctarank");
}

Value warp_uniform(const Value& value) {
  return call(operation("warp_uniform", "", value.type(), {{"value", value.type()}},
                        {.meaning = Meaning::first_lane_value,
                         .effects = Effects::warp_wide,
                         .assembly = {"shfl.sync.idx.b32 $result, $value, 0, 31, 0xffffffff;"},
                         .source = "__shfl_sync(0xffffffff, $value, 0)"}),
              {value});
}

Value elect_one() {
  return call(operation(
             "elect_one", "True in one lane of the warp.", u32, {},
             {.meaning = Meaning::elect_one,
              .effects = Effects::warp_wide,
              .assembly = {"{", ".reg .pred elected;", "elect.sync _|elected, 0xffffffff;",
                           "selp.u32 $result, 1, 0, elected;", "}"}})) != 0;
}

FunctionRef sync_warp() {
  return operation("sync_warp", "", none, {},
                   {.meaning = Meaning::sync_warp,
                    .effects = Effects::memory,
                    .assembly = {"bar.warp.sync 0xffffffff;"},
                    .source = "__syncwarp()"});
}

FunctionRef sync_block() {
  return operation("sync_block", "", none, {},
                   {.meaning = Meaning::sync_block,
                    .effects = Effects::memory,
                    .assembly = {"bar.sync 0;"},
                    .source = "__syncthreads()"});
}

FunctionRef sync_cluster() {
  return ptx_statement(Meaning::sync_cluster, "sync_cluster", "", {},
                       {"barrier.cluster.arrive;", "barrier.cluster.wait;"});
}

FunctionRef give_up_registers(int count) {
  return ptx_statement(Meaning::hint, "give_up_registers", "", {},
                       {formatted("setmaxnreg.dec.sync.aligned.u32 {};", count)});
}

FunctionRef take_registers(int count) {
  return ptx_statement(Meaning::hint, "take_registers", "", {},
                       {formatted("setmaxnreg.inc.sync.aligned.u32 {};", count)});
}

}  // namespace mmagen::ir::ops
