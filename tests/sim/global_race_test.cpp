// Blocks that meet in global memory.
#include <set>

#include "harness/workspace.hpp"
#include "ir/ops/memory.hpp"
#include "ir/ops/thread.hpp"
#include "sim/mutation.hpp"
#include "sim/simulator.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using namespace ir;
using enum Scalar;
using Words = std::vector<std::uint32_t>;

constexpr int blocks = 6;
constexpr int warps = 2 * blocks;

enum class Flaw : std::uint8_t { none, early_count, early_loads, cached_loads, no_reset, no_wait };

/// Each lane's partial sum is its thread's number in the grid, from 1. The last warp to count
/// itself in writes each lane's total, then its own number.
Module split_sum(Flaw flaw = Flaw::none, int cluster = 1) {
  Builder b({.name = "sum", .side = Side::kernel, .launch = {64, cluster}});
  const Value result = b.parameter("result", pointer_to(u32));
  const Value counter = b.parameter("workspace", pointer_to(u32));
  const Value lane = b.let("lane", ops::thread_index(Vendor::nvidia) % 32);
  const Value thread =
      b.let("thread", ops::block_index(Vendor::nvidia) * 64 + ops::thread_index(Vendor::nvidia));
  b.when(flaw == Flaw::no_wait ? thread != 70 : literal(boolean, 1),
         [&] { b.run(ops::pdl_wait()); });
  b.run(ops::store_to_l2(u32, 1, Vendor::nvidia), {counter + 1 + thread, thread + 1});
  if (flaw != Flaw::early_count) b.run(ops::sync_warp(Vendor::nvidia));
  const Value before = b.variable("before", literal(u32, 0));
  b.when(lane == 0, [&] { b.assign(before, ops::count_in(counter, Vendor::nvidia)); });
  if (flaw != Flaw::early_loads) b.run(ops::sync_warp(Vendor::nvidia));
  b.when(ops::warp_uniform(before, Vendor::nvidia) != warps - 1, [&] { b.give(); });
  if (flaw != Flaw::no_reset) b.when(lane == 0, [&] { b.assign(counter[0], 0); });
  const Value total = b.variable("total", literal(u32, 0));
  const Value part = b.variable("part", literal(u32, 0));
  b.loop("warp", {.end = warps}, [&](const Value& warp) {
    b.run(flaw == Flaw::cached_loads ? ops::load_vector(u32, 1)
                                     : ops::load_from_l2(u32, 1, Vendor::nvidia),
          {part, counter + 1 + warp * 32 + lane});
    b.assign(total, total + part);
  });
  b.assign(result[lane], total);
  b.assign(result[32], thread / 32);
  return {.target = find_target("sm_90a"), .kernels = {b.finish()}};
}

Launcher launcher_with_workspace() {
  Builder b({.name = "workspace_bytes", .side = Side::host, .result = u64});
  b.give(4 * (1 + 32 * warps));
  return {.workspace_bytes = b.finish()};
}

/// The results of two launches on one workspace.
std::array<Words, 2> launch_twice(const Module& module, sim::SimulatorOptions options = {}) {
  sim::Simulator simulator(module, std::move(options));
  CheckedWorkspace workspace(launcher_with_workspace(), {}, simulator);
  std::array results{Words(33), Words(33)};
  for (Words& words : results) {
    const std::span bytes(reinterpret_cast<std::uint8_t*>(words.data()), 4 * words.size());
    const Buffer result(simulator, bytes);
    simulator.launch(*module.kernels.front(), blocks, {result.argument(), workspace.address()});
    simulator.download(bytes, result.address());
    CHECK(workspace.spoil());
  }
  return results;
}

std::string fault_of(const Module& module) {
  return failure_of([&] { launch_twice(module, {.jobs = 1}); }).second;
}

/// Of `blocks` blocks of two warps, on 1024 words of zeros.
std::string fault_of(const std::function<void(Builder&, const Value&, const Value&)>& body) {
  Builder b({.name = "k", .side = Side::kernel, .launch = {64}});
  const Value memory = b.parameter("memory", pointer_to(u32));
  body(b, memory,
       b.let("thread", ops::block_index(Vendor::nvidia) * 64 + ops::thread_index(Vendor::nvidia)));
  const FunctionRef kernel = b.finish();
  sim::Simulator simulator({.target = find_target("sm_90a")});
  const Buffer buffer(simulator, std::vector<std::uint8_t>(4096));
  return failure_of([&] { simulator.launch(*kernel, blocks, {buffer.argument()}); }).second;
}

TEST_CASE("sim: the last warp to count itself in sees every part, whichever it is") {
  std::set<std::uint32_t> last_warps;
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    const sim::SimulatorOptions options{.seed = seed, .jobs = seed <= 8 ? 1U : 3U};
    const auto results =
        launch_twice(split_sum(Flaw::none, 1 + static_cast<int>(seed % 2)), options);
    for (const Words& words : results) {
      CHECK(words[5] == 6 * warps + 32 * warps * (warps - 1) / 2);
      last_warps.insert(words[32]);
    }
    if (options.jobs == 1) CHECK(results[0][32] != results[1][32]);
  }
  CHECK(last_warps.size() > 4);
}

TEST_CASE("sim: each flaw of a split sum is found") {
  CHECK(
      find_match(fault_of(split_sum(Flaw::early_count)),
                 "global-memory race .* read while lane .* \\(sum > store_to_l2\\) may still be"));
  CHECK(has(fault_of(split_sum(Flaw::early_loads)), "global-memory race"));
  CHECK(has(fault_of(split_sum(Flaw::cached_loads)), "so it needs load_from_l2"));
  CHECK(has(fault_of(split_sum(Flaw::no_wait)),
            "warp 0 of block 1, in sum > store_to_l2: a write of global memory before"));
  CHECK(has(fault_of(Mutation("sum", drop("store_to_l2"))(split_sum())), "read of unwritten"));
  const auto results = launch_twice(split_sum(Flaw::no_reset));
  CHECK(results[0] != results[1]);
  // One warp too early takes itself for the last.
  const auto too_soon = on_calls(
      "warp_uniform", [](const Call& node) { return call(node.callee, node.arguments) + 1; });
  CHECK(!fault_of(Mutation("sum", too_soon)(split_sum())).empty());
}

TEST_CASE("sim: blocks race in global memory unless they only read, or raise one flag") {
  CHECK(has(fault_of([](Builder& b, const Value& memory, const Value& thread) {
              b.assign(memory[thread % 320], thread % 320);
            }),
            "written while lane"));
  CHECK(has(fault_of([](Builder& b, const Value& memory, const Value& thread) {
              b.when(thread < 100, [&] { b.assign(memory[thread], memory[thread + 1] + 1); });
            }),
            "may still be reading"));
  CHECK(fault_of([](Builder& b, const Value& memory, const Value& thread) {
          b.assign(memory[thread], memory[thread] + memory[1000] + 1);
          b.assign(memory[1001], 1);
        }).empty());
}

TEST_CASE("sim: a barrier passes on a block's own stores, and the wait for prior grids") {
  const auto exchange = [](bool meets) {
    return fault_of([=](Builder& b, const Value& memory, const Value& thread) {
      b.assign(memory[thread], thread);
      if (meets) b.run(ops::sync_block(Vendor::nvidia));
      b.assign(memory[thread + 512], memory[thread ^ 32]);
    });
  };
  CHECK(exchange(true).empty());
  CHECK(has(exchange(false), "global-memory race"));
  const auto follow = [](bool meets) {
    return fault_of([=](Builder& b, const Value& memory, const Value& thread) {
      b.when(thread % 64 == 0, [&] { b.run(ops::pdl_wait()); });
      if (meets) b.run(ops::sync_block(Vendor::nvidia));
      b.let("x", memory[thread]);
    });
  };
  CHECK(follow(true).empty());
  CHECK(has(follow(false), "a read of global memory before wait_for_prior_grids"));
}

}  // namespace
}  // namespace mmagen::testing
