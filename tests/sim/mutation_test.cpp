// Each fault that the simulator promises to find, planted in a kernel that mmagen generates.
#include "sim/mutation.hpp"
#include "harness/verify/gemm.hpp"
#include "harness/verify/instruction.hpp"
#include "ir/ops/shared_memory.hpp"
#include "kernels/headers/mma/mma_module.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

constexpr const char* hopper_gemm = R"({"name":"g","op":"gemm","target":"sm_90a",
    "shape":{"m":"dynamic","n":"dynamic","k":"dynamic"},"dtypes":{"a":"bf16","d":"bf16"},
    "alignment":16,"tuning":{"tile":[64,192,64],"stages":2}})";
constexpr const char* ampere_gemm = R"({"name":"g","op":"gemm","target":"sm_80",
    "shape":{"m":"dynamic","n":"dynamic","k":"dynamic"},"dtypes":{"a":"f16"},"tuning":{"tile":[64,64,32]}})";
constexpr const char* wgmma =
    R"({"name":"w","target":"sm_90a","shape":[64,16,16],"dtypes":{"a":"f16"}})";
constexpr const char* tcgen05 =
    R"({"name":"t","target":"sm_100a","shape":[128,16,16],"dtypes":{"a":"f16"}})";

void simulate(const Resolution& resolution, const ir::Module& module, std::uint64_t seed = 1) {
  sim::Simulator simulator(module, {.seed = seed, .jobs = 1, .multiprocessors = 4});
  if (module.launcher) {
    verify_gemm(resolution, module, {{70, 203, 200}}, simulator);
  } else {
    verify_instruction(resolution, module, simulator);
  }
}

/// Whatever the order of warps, the fault is found and its report matches `pattern`.
void check_caught(const char* spec, const std::string& within, const Mutation::Change& change,
                  const std::string& pattern) {
  const Resolution resolution = resolve_one(spec);
  const ir::Module module = Mutation(within, change)(module_for(resolution));
  for (const std::uint64_t seed : {1U, 2U, 3U}) {
    const auto [status, message] = failure_of([&] { simulate(resolution, module, seed); });
    INFO("in " << within << ": " << message);
    CHECK(status == Exit::wrong_result);
    CHECK(find_match(message, pattern));
  }
}

TEST_CASE("sim: the kernels pass as they are, in any order of warps") {
  for (const char* spec : {hopper_gemm, ampere_gemm, wgmma, tcgen05}) {
    const Resolution resolution = resolve_one(spec);
    const ir::Module module = Mutation("", {})(module_for(resolution));
    for (std::uint64_t seed = 1; seed <= 5; ++seed)
      CHECK_NOTHROW(simulate(resolution, module, seed));
  }
}

TEST_CASE("sim: a dropped barrier is a race") {
  check_caught(wgmma, "w_kernel", drop("sync_block"),
               "warp [0-3] of block 0, in w_kernel > mma > wgmma: .*(race|unwritten).* at byte "
               "[0-9]+ of [ab]");
  check_caught(hopper_gemm, "g_kernel", drop("cluster_barrier"), "race|unwritten");
  check_caught(hopper_gemm, "consume", drop("barrier_wait"),
               "TMA load .* may still be writing|unwritten");
  check_caught(ampere_gemm, "g_kernel", drop("sync_block"), "race|unwritten");
  check_caught(hopper_gemm, "store_subtile", drop("sync_warp"), "shared-memory race");
}

TEST_CASE("sim: a wait one group short leaves a stage in use") {
  const auto first_wait_only = on_calls("wgmma_wait", [](const ir::Call& call) {
    return ir::call(call.callee,
                    call.arguments.size() == 1 ? std::vector<ir::Value>{2} : call.arguments);
  });
  check_caught(hopper_gemm, "consume", first_wait_only,
               "produce > tma_.*overwritten while the product of warp .* may still be reading");
  check_caught(ampere_gemm, "g_kernel", add_to("wait_for_copies", 1),
               "load_a > load_matrices: .* read while the asynchronous copy");
  check_caught(hopper_gemm, "store_subtile", add_to("wait_for_stores", 1),
               "overwritten while the TMA store");
  check_caught(hopper_gemm, "consume", add_to("wait_for_stores", 1), "exits without waiting");
}

TEST_CASE("sim: warps that store together need their barrier, and a free buffer") {
  const char* spec = R"({"name":"g","op":"gemm","target":"sm_90a","alignment":16,
      "shape":["dynamic","dynamic","dynamic"],"dtypes":{"a":"e4m3","d":"bf16"},
      "tuning":{"tile":[96,64,128],"stages":2,"plan":{"transposed":true}}})";
  check_caught(spec, "store_subtile", drop("sync_warps"), "race|unwritten");
  check_caught(spec, "store_subtile", add_to("wait_for_stores", 1),
               "overwritten while the TMA store");
  check_caught(spec, "consume", drop("barrier_wait"), "TMA load .* may still be writing|unwritten");
}

TEST_CASE("sim: an accumulator may not be touched before its wait, or without a fence") {
  check_caught(wgmma, "mma", add_to("wgmma_wait", 1), "d is read before the wait for its wgmma");
  check_caught(wgmma, "mma", drop("wgmma_commit"), "d is read before the wait");
  check_caught(wgmma, "mma", drop("wgmma_fence"), "no wgmma_fence");
}

TEST_CASE("sim: a missing proxy or tensor fence is a race") {
  check_caught(wgmma, "load", drop("fence_async_shared"), "for want of a proxy fence");
  check_caught(hopper_gemm, "store_subtile", drop("fence_async_shared"),
               "for want of a proxy fence");
  check_caught(tcgen05, "synchronize", drop("fence_before_sync"), "tensor-memory race at lane");
  check_caught(tcgen05, "wait", drop("fence_after_sync"), "tensor-memory race .* the product");
  check_caught(tcgen05, "t_kernel", drop("release"), "without releasing");
}

TEST_CASE("sim: TMA may overwrite what lanes have loaded only after a proxy fence") {
  for (const auto& [within, keys] :
       {std::pair{"release_stage",
                  R"("dtypes":{"a":"f64"},"tuning":{"tile":[64,32,16],"stages":2})"},
        {"produce", R"("dtypes":{"a":"f16","b":"s4"},"tuning":{"tile":[32,64,64],"stages":2})"},
        {"produce", R"("dtypes":{"a":"f16"},"sparsity":{"pattern":"2:4","operand":"a"},
            "tuning":{"tile":[64,32,64],"stages":2})"},
        {"release_stage", R"("dtypes":{"a":"f16","b":"s4"},
            "tuning":{"tile":[32,64,64],"stages":2,"plan":{"side_by_side":true}})"}}) {
    INFO(keys);
    const std::string spec = formatted(R"({{"name":"g","op":"gemm","target":"sm_90a","alignment":16,
        "shape":["dynamic","dynamic","dynamic"],{}}})",
                                       keys);
    const Resolution resolution = resolve_one(spec);
    CHECK_NOTHROW(simulate(resolution, module_for(resolution)));
    check_caught(spec.c_str(), within, drop("fence_async_shared"),
                 "produce > tma_.*for want of a proxy fence.*overwritten while .*load_shared");
  }
}

TEST_CASE("sim: mma.sync on a ring needs its wait, its fence and its scales' arrival") {
  const char* spec = R"({"name":"g","op":"gemm","target":"sm_120a","alignment":16,
      "shape":["dynamic","dynamic","dynamic"],"dtypes":{"a":"e4m3"},"tuning":{"tile":[64,32,64],"stages":2},
      "scale":{"a":{"format":"ue8m0","block":[1,32]},"b":{"format":"ue8m0","block":[1,32]}}})";
  check_caught(spec, "consume", drop("barrier_wait"), "may still be writing|race|unwritten");
  check_caught(spec, "release_stage", drop("fence_async_shared"), "for want of a proxy fence");
  check_caught(spec, "produce_scales", drop("barrier_wait"), "race|phase|arriv");
}

TEST_CASE("sim: lanes that pass their results through shared memory must meet") {
  check_caught(ampere_gemm, "store_results", drop("sync_warp"), "race|unwritten");
}

std::string on_blackwell(std::string_view keys, std::string_view tile, int cta_group) {
  return formatted(R"({{"name":"g","op":"gemm","target":"sm_100a","alignment":16,{},
      "shape":["dynamic","dynamic","dynamic"],
      "tuning":{{"tile":[{}],"stages":2,"plan":{{"cluster":{}}}}}}})",
                   keys, tile, cta_group);
}

Mutation::Change drop_wait_on(const std::string& barrier) {
  return on_calls("barrier_wait", [=](const ir::Call& call) {
    const auto* address = call.arguments.front().as<ir::Call>();
    return address != nullptr && address->callee->name == barrier
               ? ir::Value(0)
               : ir::call(call.callee, call.arguments);
  });
}

struct Fault {
  std::string within;
  Mutation::Change change;
  std::string pattern;
};

void check_all_caught(const std::string& spec, const std::vector<Fault>& faults) {
  INFO(spec);
  const Resolution resolution = resolve_one(spec);
  CHECK_NOTHROW(simulate(resolution, module_for(resolution)));
  for (const auto& [within, change, pattern] : faults)
    check_caught(spec.c_str(), within, change, pattern);
}

TEST_CASE("sim: a tcgen05 gemm needs each commit, fence and barrier") {
  const auto arrive_at_once = on_calls("tcgen05_commit", [](const ir::Call& call) {
    return ir::call(ir::ops::barrier_arrive(), {call.arguments.front()});
  });
  for (const int cta_group : {1, 2}) {
    check_all_caught(
        on_blackwell(R"("dtypes":{"a":"bf16"})", "128,16,64", cta_group),
        {{"issue", drop("tcgen05_commit"), "deadlock"},
         {"release_stage", drop("tcgen05_commit"), "deadlock"},
         {"issue", arrive_at_once, "tensor-memory race .* the product|deadlock"},
         {"release_stage", arrive_at_once, "overwritten while the product"},
         {"issue", drop_wait_on("full_barrier"), "unwritten|TMA load .* may still be writing"},
         {"issue", drop_wait_on("sums_empty_barrier"), "tensor-memory race"},
         {"consume", drop_wait_on("sums_full_barrier"), "unwritten|tensor-memory race"},
         {"issue", drop("fence_after_sync"), "tcgen05_mma: tensor-memory race"},
         {"consume", drop("fence_after_sync"), "tcgen05_ld.*tensor-memory race .* the product"},
         {"consume", drop("fence_before_sync"), "tcgen05_mma: tensor-memory race"},
         {"g_kernel", drop("release"), "without releasing"}});
  }
  check_all_caught(on_blackwell(R"("dtypes":{"a":"bf16"})", "128,16,64", 2),
                   {{"g_kernel", drop("cluster_barrier"), "race|unwritten|exited"},
                    {"produce", add_to("barrier_expect_in", 16), "deadlock.*lacks 32 bytes"}});
}

TEST_CASE("sim: so do its scales, and its weights in tensor memory") {
  check_all_caught(on_blackwell(R"("dtypes":{"a":"mxfp8","b":"mxfp8"})", "128,16,128", 2),
                   {{"fill", drop("fence_async_shared"), "tcgen05_cp.*for want of a proxy fence"},
                    {"fill", drop_wait_on("empty_barrier"), "race|unwritten|arrivals"},
                    {"issue", drop("tcgen05_cp_32x128b"), "unwritten"}});
  // Past K, the padding of the scales is NaN.
  check_all_caught(
      on_blackwell(R"("dtypes":{"a":"mxfp8","b":"mxfp8"},"scale":{"layout":"swizzled_128x4"})",
                   "128,128,128", 1),
      {{"issue", ignore_bound("k"), "nan"}});
  check_all_caught(on_blackwell(R"("dtypes":{"a":"f16","b":"s4"})", "16,128,64", 1),
                   {{"issue", drop_wait_on("weights_full_barrier"), "unwritten|race"},
                    {"consume", drop("fence_before_sync"), "tensor-memory race"},
                    {"produce", drop("fence_async_shared"), "for want of a proxy fence"}});
  check_all_caught(
      on_blackwell(R"("dtypes":{"a":"e4m3"},"scale":{"format":"f32","block":32})", "128,16,128", 2),
      {{"consume", drop_wait_on("scales_full_barrier"), "unwritten|race"},
       {"issue", drop_wait_on("sums_empty_barrier"), "tensor-memory race"}});
}

TEST_CASE("sim: a wrong swizzle gives a wrong element, named with its lane and register") {
  const auto unswizzled =
      on_operators(ir::BinaryOp::bit_xor, [](const ir::Binary& node) { return node.left; });
  check_caught(hopper_gemm, "swizzled_128", unswizzled,
               R"(D\[[0-9]+\]\[[0-9]+\] \(lane [0-9]+, register [0-9]+\) is)");
  check_caught(wgmma, "b_offset", unswizzled, "unwritten");
}

TEST_CASE("sim: a missing bounds check is found at the access") {
  check_caught(ampere_gemm, "send_a", ignore_bound("lines_left"),
               "send_a > copy_async_16: out-of-bounds read");
  check_caught(ampere_gemm, "store_results", ignore_bound("m"),
               "store_results > .*out-of-bounds write");
  const auto rows_from_the_top = on_operators(ir::BinaryOp::subtract, [](const ir::Binary& node) {
    const auto* const variable = node.left.variable();
    return variable != nullptr && variable->name == "lines" ? node.left : node.left - node.right;
  });
  check_caught(hopper_gemm, "store_last_columns", rows_from_the_top,
               R"(store_last_columns > d\[\]: out-of-bounds write)");
}

TEST_CASE("sim: a missing or surplus arrival, or a wrong byte count, is reported") {
  check_caught(hopper_gemm, "release_stage", drop("barrier_arrive_in"),
               "deadlock.*produce > barrier_wait: waits for phase 0 of the barrier at byte [0-9]+ "
               "of dynamic shared memory, which has 0 of 8");
  check_caught(hopper_gemm, "produce", add_to("barrier_expect", 16), "deadlock.*lacks 16 bytes");
}

TEST_CASE("sim: a swapped lane digit in one load gives a wrong element") {
  const Resolution right =
      resolve_one(R"({"name":"p","target":"sm_80","shape":[16,8,16],"dtypes":{"a":"f16"}})");
  Instruction wrong = right.instruction();
  std::swap(wrong.a.layout.lane[0], wrong.a.layout.lane[1]);
  const std::vector<ir::FunctionRef> functions = module_for(right).functions;
  const ir::FunctionRef mma = *std::ranges::find(functions, "mma", &ir::Function::name);
  const auto as_in_hardware =
      on_calls("mma", [&](const ir::Call& call) { return ir::call(mma, call.arguments); });
  const ir::Module module =
      Mutation("p_kernel", as_in_hardware)(kernels::mma_module(right.spec, wrong));
  const auto [status, message] = failure_of([&] { simulate(right, module); });
  CHECK(status == Exit::wrong_result);
  CHECK(has(message, "D[0][0] (lane 0, register 0) is"));
}

}  // namespace
}  // namespace mmagen::testing
