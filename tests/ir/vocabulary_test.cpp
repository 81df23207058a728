// The low-level operations, compiled by both routes.
#include <cmath>

#include "emit/toy_gemm.hpp"
#include "generate/compile.hpp"
#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "ir/verify.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using namespace ir;
using enum Scalar;

FunctionRef clamped() {
  Builder b({.name = "clamped", .result = f32});
  const Value x = b.parameter("x", f32);
  b.when(x < 0, [&] { b.give(real(f32, -HUGE_VAL)); });
  b.give(x * real(f32, 0.1) + x / 3);
  return b.finish();
}

void use_numbers(Builder& b, const Target& target, const Value& x, const Value& words) {
  const Vendor vendor = target.vendor();
  b.assign(x, ops::maximum(vendor, ops::exp2(vendor, x), ops::reciprocal(vendor, x)));
  b.assign(x, ops::reciprocal_root(vendor, x));
  b.assign(x, ops::minimum(vendor, call(clamped(), {x}), cast(f32, words[0])));
  b.assign(x, cast(f32, ops::fma(vendor, cast(f64, x), real(f64, 0.3), cast(f64, x) * 3)));
  for (const Element type : {Element::f16, Element::bf16, Element::tf32})
    b.assign(x, ops::widen(target, type, ops::round_to(target, type, x)) + 1);
  b.assign(words[1], ops::pack_pair(target, Element::bf16, x, x + x) + cast(u32, x));
  b.assign(words[2], ops::permute_bytes(vendor, words[1], words[2], {0, 5, 2, 7}));
}

void use_shared_memory(Builder& b, Vendor vendor, const Value& shared, const Value& words) {
  const Value fixed = b.declare(array_of("fixed", u8, 256, Storage::shared));
  b.run(ops::store_shared(u32, 4, vendor), {shared, words[0], words[1], words[2], words[3]});
  b.run(ops::store_shared(u8, 1, vendor), {ops::shared_address(fixed) + 1, cast(u8, words[0])});
  b.run(ops::sync_block(vendor));
  b.run(ops::load_shared_vector(u32, 2, vendor), {words[0], words[1], shared ^ 16});
  b.run(ops::sync_warp(vendor));
  b.assign(words[3], ops::load_shared(u8, ops::shared_address(fixed) + words[3], vendor) +
                         ops::load_shared(u16, shared + 2, vendor));
}

Module module_using_everything(const Target& target, int wave) {
  const Vendor vendor = target.vendor();
  Builder b({.name = "everything", .side = Side::kernel, .launch = {.threads = 128}});
  const Value memory = b.parameter("memory", pointer_to(u32));
  const Value thread = b.let("thread", ops::thread_index(vendor));
  const Value own = b.let("own", memory + thread * 4);
  b.when(ops::block_index(vendor) + 2 == ops::grid_blocks(vendor), [&] { b.give(); });
  const Value words = b.declare(array_of("words", u32, 4, Storage::variable));
  b.run(ops::load_vector(u32, 4), {words[0], words[1], words[2], words[3], own});
  b.when(words[0] == 7, [&] { b.run(ops::trap(vendor)); });
  const Value x = b.variable("x", ops::shuffle_xor(target, wave, ops::bit_cast(f32, words[0]), 4));
  b.assign(x, ops::shuffle(target, wave, x, ops::warp_uniform(words[1], vendor)));
  use_numbers(b, target, x, words);
  const Value shared = b.let("shared", ops::dynamic_shared(vendor) + thread * 16);
  use_shared_memory(b, vendor, shared, words);
  if (target.sm >= 90) {
    b.run(ops::copy_async(16, true), {shared, own, words[0]});
    b.run(ops::commit_copies());
    b.run(ops::wait_for_copies());
    b.run(ops::store_matrices(1, Order::col), {shared, ops::transpose_matrix(words[0])});
    b.run(ops::load_matrices(2, Order::col), {words[0], words[1], shared});
  }
  b.run(ops::store_vector(u32, 4), {own, words[0], words[1], words[2], words[3]});
  return {.name = "vocabulary",
          .target = &target,
          .min_ptx = {7, 8},
          .wave = wave,
          .kernels = {b.finish()}};
}

TEST_CASE("every low-level operation compiles by both routes") {
  const std::vector<std::string> amd{"ds_bpermute_b32", "v_exp_f32", "s_barrier", "v_perm_b32"};
  const std::vector<std::string> nvidia{"mul.rn.f32", "div.rn.f32", "fma.rn.f64", "ld.global.v4"};
  for (const auto& [name, wave] :
       {std::pair{"sm_75", 32}, {"sm_90", 32}, {"gfx90a", 64}, {"gfx1100", 64}, {"gfx1201", 32}}) {
    const Target& target = *find_target(name);
    if (!can_compile_for(target)) continue;
    const Module module = module_using_everything(target, wave);
    verify(module);
    for (const Route route : {Route::llvm, Route::source}) {
      const Compiled compiled = compile({module}, {route, true});
      INFO(name << compiled.assembly);
      for (const std::string& each : target.vendor() == Vendor::amd ? amd : nvidia)
        CHECK(has(compiled.assembly, each));
      CHECK(!has(compiled.assembly, "fma.rn.f32"));
    }
  }
}

Module module_that_overlaps_others(const Target& target) {
  Builder b({.name = "overlapping", .side = Side::kernel, .launch = {128, 2}, .owner = "own"});
  const Value map = b.parameter("map", tensor_map);
  const Value sums = b.parameter("sums", pointer_to(f64));
  const Value counter = b.parameter("counter", pointer_to(u32));
  const Value shared = b.let("shared", ops::dynamic_shared(Vendor::nvidia));
  b.run(ops::tma_prefetch({.batch = true}), {map, 0, 0, 1});
  b.run(ops::pdl_wait());
  b.run(ops::pdl_trigger());
  b.run(ops::tma_load({}, ops::Eviction::first), {shared, map, 0, 0, shared + 1024});
  for (const int cluster : {2, 4})
    b.run(ops::tma_multicast(cluster, {}, ops::Eviction::first), {shared, map, 0, 0, shared + 8});
  b.run(ops::tma_store({.batch = true}), {map, 0, 0, 0, shared});
  const Value pair = b.declare(array_of("pair", f64, 2, Storage::variable));
  b.run(ops::load_from_l2(f64, 2, Vendor::nvidia),
        {pair[0], pair[1], sums + ops::count_in(counter, Vendor::nvidia)});
  const Value x = b.let("x", cast(f32, pair[0] + pair[1]));
  b.run(ops::store_to_l2(f32, 4, Vendor::nvidia), {sums, x, x, x, x});

  Builder describe({.name = "describe", .side = Side::host, .result = i32});
  const Value encoded = describe.declare({"map", tensor_map, Storage::variable});
  describe.give(ops::encode_tensor_map(encoded, {0, 2, 64, 64, 64, 64, 64}));
  Module module = toy_gemm(target.name, 1);
  module.kernels.push_back(b.finish());
  if (module.launcher) module.launcher->others.push_back(describe.finish());
  return module;
}

TEST_CASE("cache hints, counts and the wait for prior grids compile by both routes") {
  const Target& target = *find_target("sm_90a");
  if (!can_compile_for(target)) return;
  for (const Route route : {Route::llvm, Route::source}) {
    const std::string ptx = compile({module_that_overlaps_others(target)}, {route, true}).assembly;
    INFO(ptx);
    for (const char* each :
         {"griddepcontrol.wait", "griddepcontrol.launch_dependents", "prefetch.tensor.3d.L2",
          "L2::evict_first", "], 3, policy", "], 15, policy", "atom.acq_rel.gpu",
          "ld.global.cg.v2.b64", "st.global.cg.v4.b32"})
      CHECK(has(ptx, each));
  }
}

TEST_CASE("real literals fold as f32 and f64 arithmetic does") {
  const auto value = [](const Value& folded) {
    return real_of_bits(folded.type().scalar, evaluate(folded));
  };
  CHECK(value(real(f32, 0.1) * 3 + 1) == 0.1F * 3 + 1);
  CHECK(value(real(f64, 1) / 3) == 1.0 / 3);
  CHECK(value(cast(f32, (std::int64_t{1} << 24) + 1)) == 1 << 24);
  CHECK(evaluate(cast(i32, real(f32, -2.75))) == -2);
  CHECK(evaluate(real(f32, -1) < real(f32, -0.5)) == 1);
}

}  // namespace
}  // namespace mmagen::testing
