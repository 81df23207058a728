// The Hopper kernels' schedules, and the launcher's choice among them.
#include <set>

#include "harness/data/random.hpp"
#include "harness/verify/gemm_draw.hpp"
#include "host_device.hpp"
#include "plan/gemm/cost.hpp"
#include "runtime/interpreter.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

Resolution hopper_gemm(std::string_view keys,
                       std::string_view shape = R"("dynamic","dynamic","dynamic")") {
  return resolve_one(
      formatted(R"({{"name":"g","op":"gemm","target":"sm_90a","alignment":16,"shape":[{}],{}}})",
                shape, keys));
}

Resolution linear_layer() {
  return hopper_gemm(R"("dtypes":{"a":"bf16","d":"bf16"})", R"("dynamic",4096,4096)");
}

/// An H100 that only notes what is launched.
class LaunchLog : public HostDevice {
 public:
  int multiprocessors() override { return 132; }
  void launch(const ir::Function& function, int grid,
              const std::vector<Argument>& /*arguments*/) override {
    name = function.name;
    blocks = grid;
  }
  std::string name;
  int blocks = 0;
};

LauncherArguments product(std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t workspace) {
  return {
      {"m", m}, {"n", n}, {"k", k}, {"a", 256}, {"b", 256}, {"d", 256}, {"workspace", workspace}};
}

TEST_CASE("hopper: each schedule is right over several waves, with a ragged last one") {
  for (
      const char* keys :
      {R"("dtypes":{"a":"bf16","d":"bf16"},"tuning":{"tile":[64,112,64],"plan":{"side_by_side":true}})",
       R"("dtypes":{"a":"f16"},"tuning":{"tile":[256,48,128],"plan":{"cluster":1}})",
       R"("dtypes":{"a":"s8"},"tuning":{"tile":[192,32,128],"split_k":3})",
       R"("dtypes":{"a":"e4m3","d":"bf16"},"tuning":{"tile":[256,32,256],"split_k":2})",
       R"("dtypes":{"a":"bf16","d":"bf16"},"tuning":{"tile":[104,128,64],"split_k":3,"plan":{"transposed":true,"side_by_side":true}})",
       R"("dtypes":{"a":"bf16","d":"bf16"},"tuning":{"tile":[72,128,64],"stages":3,"plan":{"transposed":true,"cluster":2}})",
       R"("dtypes":{"a":"e4m3"},"tuning":{"tile":[40,64,128],"stages":2,"plan":{"transposed":true,"cluster":2}})",
       R"("dtypes":{"a":"f64"},"tuning":{"tile":[64,48,32],"split_k":8})",
       R"("dtypes":{"a":"bf16"},"tuning":{"tile":[16,64,128],"split_k":4,"plan":{"transposed":true}})",
       R"("dtypes":{"a":"bf16","d":"bf16"},"tuning":{"tile":[64,80,64]},"batched":true,
              "epilogue":{"alpha":true,"beta":true,"bias":true,"activation":"silu"})"}) {
    const Resolution resolution = hopper_gemm(keys);
    const ir::Module module = module_for(resolution);
    for (const int multiprocessors : {4, 10}) {
      INFO(keys << " on " << multiprocessors);
      sim::Simulator simulator(module, {.multiprocessors = multiprocessors});
      // With one step of K, the held pieces of a tile have no time to leave.
      for (const GemmShape shape : {GemmShape{270, 170, 400}, {270, 170, 16}})
        CHECK_NOTHROW(verify_gemm(resolution, module, {shape}, simulator));
    }
  }
}

TEST_CASE("hopper: sparse, scaled and narrow inputs are right over several waves") {
  for (
      const char* keys : {
          R"("dtypes":{"a":"bf16","d":"bf16"},"sparsity":{"pattern":"2:4","operand":"b"},
         "tuning":{"tile":[80,128,64],"stages":3})",
          R"("dtypes":{"a":"e4m3"},"sparsity":{"pattern":"2:4","operand":"a"},
         "tuning":{"tile":[256,32,256],"plan":{"side_by_side":true}})",
          R"("dtypes":{"a":"e4m3","d":"bf16"},"tuning":{"tile":[256,64,128],"stages":2},
         "scale":{"a":{"format":"f32","block":128},"b":{"format":"ue8m0","block":[128,128]}})",
          R"("dtypes":{"a":"s8"},"sparsity":{"pattern":"2:4","operand":"b"},"tuning":{"tile":[48,64,128]})",
          R"("dtypes":{"a":"s8"},"scale":{"format":"f16","block":32},"tuning":{"tile":[64,48,256],"split_k":2})",
          R"("dtypes":{"a":"e4m3","d":"bf16"},"scale":{"format":"f32","block":"row"},
         "epilogue":{"bias":true},"tuning":{"tile":[128,80,128]})",
          R"("dtypes":{"a":"f16","b":"u4","d":"f16"},"tuning":{"tile":[64,128,64],"stages":4},
         "scale":{"b":{"format":"f16","block":128,"zero_point":true}})",
          R"("dtypes":{"a":"bf16","b":"nvfp4"},"tuning":{"tile":[8,128,128],"split_k":3})"}) {
    INFO(keys);
    const Resolution resolution = hopper_gemm(keys);
    CHECK(std::get<GemmPlan>(resolution.outcome).instructions().front()->form.family ==
          Family::wgmma);
    const ir::Module module = module_for(resolution);
    sim::Simulator simulator(module, {.multiprocessors = 4});
    CHECK_NOTHROW(verify_gemm(resolution, module, {{137, 267, 592}}, simulator));
  }
}

TEST_CASE("hopper: a tuning without a tile gets one that fits") {
  const Resolution resolution =
      hopper_gemm(R"("dtypes":{"a":"bf16","b":"u8"},"epilogue":{"beta":true},
      "scale":{"b":{"format":"bf16","block":16,"zero_point":true}},"tuning":{"stages":3})");
  REQUIRE(resolution.impossible() == nullptr);
  CHECK(resolution.spec.tuning.tile == std::array{128, 128, 64});
}

TEST_CASE(
    "hopper: no float's register is stored as a byte, which ptxas may take for a conversion") {
  const std::string ptx =
      compile({module_for(
                  hopper_gemm(R"("dtypes":{"a":"bf16","d":"s8"},"tuning":{"tile":[64,8,64]})"))},
              {.binary = false})
          .assembly;
  int stores = 0;
  for (const std::string& line : split(ptx, "\n")) {
    const auto stored = find_match(line, "st\\.global\\.b8.*(%r[s0-9]+);");
    if (!stored) continue;
    ++stores;
    CHECK_FALSE(find_match(ptx, formatted("\\.f32[ \t]+{},", (*stored)[1])));
  }
  CHECK(stores > 0);
}

TEST_CASE("hopper: a head start holds for any length of K") {
  for (const int steps : {1, 2}) {
    const Resolution resolution = hopper_gemm(formatted(
        R"("dtypes":{{"a":"bf16"}},"tuning":{{"tile":[128,32,64],"stages":4,"plan":{{"head_start":{}}}}})",
        steps));
    REQUIRE(std::get<GemmPlan>(resolution.outcome).kernels.front().specialised()->stagger == steps);
    const ir::Module module = module_for(resolution);
    sim::Simulator simulator(module, {.multiprocessors = 2});
    for (const int k : {64, 256, 264, 448})
      CHECK_NOTHROW(verify_gemm(resolution, module, {{130, 100, k}}, simulator));
  }
}

TEST_CASE("hopper: the tiles that are shortest of registers neither spill nor serialise") {
  if (!can_compile_for(*find_target("sm_90a"))) return;
  for (
      const char* keys : {
          R"("dtypes":{"a":"e4m3","d":"bf16"},"tuning":{"tile":[256,128,128]},
         "scale":{"a":{"format":"f32","block":128},"b":{"format":"f32","block":[128,128]}})",
          R"("dtypes":{"a":"s8"},"layout":{"d":"col"},"tuning":{"tile":[128,256,128],"plan":{"transposed":false}})",
          R"("dtypes":{"a":"bf16","b":"mxfp4","d":"bf16"},"tuning":{"tile":[256,128,64]})",
          R"("dtypes":{"a":"e4m3","d":"bf16"},"scale":{"format":"f32","block":"row"},
         "sparsity":{"pattern":"2:4","operand":"b"},"tuning":{"tile":[128,256,128]})",
          R"("dtypes":{"a":"e4m3","b":"u4","d":"bf16"},"tuning":{"tile":[72,256,256]},
         "scale":{"a":{"format":"f32","block":"row"},"b":{"format":"bf16","block":128,"zero_point":8}})",
          R"("dtypes":{"a":"bf16","d":"bf16"},"epilogue":{"bias":true,"activation":"gelu"},
         "tuning":{"tile":[128,192,64]})",
          R"("dtypes":{"a":"bf16","d":"bf16"},"epilogue":{"bias":true,"activation":"silu"},
         "tuning":{"tile":[144,256,64],"plan":{"transposed":true}})",
          R"("dtypes":{"a":"bf16","d":"bf16"},"sparsity":{"pattern":"2:4","operand":"b"},"tuning":{"tile":[256,128,64]})"}) {
    INFO(keys);
    check_none_is_slow(compile({module_for(hopper_gemm(keys))}, {}).reports);
  }
}

TEST_CASE("hopper: promotion within a single k-block is not serialised") {
  if (!can_compile_for(*find_target("sm_90a"))) return;
  const Resolution resolution = hopper_gemm(
      R"("dtypes":{"a":"e4m3","d":"e5m2"},"layout":{"d":"col"},"tuning":{"tile":[48,64,256]})",
      R"("dynamic","dynamic",256)");
  check_none_is_slow(compile({module_for(resolution)}, {}).reports);
}

TEST_CASE("hopper: a split product has the same bits whichever part ends last") {
  const Resolution resolution =
      hopper_gemm(R"("dtypes":{"a":"bf16"},"tuning":{"tile":[64,32,64],"split_k":5})");
  const ir::Module module = module_for(resolution);
  const Gemm spec(resolution.spec);
  std::set<std::vector<std::uint8_t>> results;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    GemmData data(spec, {40, 32, 640}, 1, {});
    Random random(1);
    for (const Role role : {Role::a, Role::b})
      random.fill(data.matrices.at(role).front(), random.normal(999));
    sim::Simulator simulator(module, {.seed = seed, .jobs = 1, .multiprocessors = 10});
    run_gemm(module, spec, data, simulator);
    const auto& bytes = data.at(Role::d, 0).bytes();
    results.emplace(bytes.begin(), bytes.end());
  }
  CHECK(results.size() == 1);
}

TEST_CASE("hopper: K is split among idle blocks, and only with an aligned workspace") {
  const ir::Module module = module_for(hopper_gemm(
      R"("dtypes":{"a":"bf16"},"tuning":{"tile":[64,64,64],"split_k":8,"plan":{"cluster":1}})"));
  const auto blocks = [&](std::int64_t tiles, std::int64_t k, std::int64_t workspace) {
    LaunchLog log;
    const ir::Status status =
        run_launcher(present(module.launcher), product(64, 64 * tiles, k, workspace), log);
    return status == ir::Status::ok ? log.blocks : -static_cast<int>(status);
  };
  CHECK(blocks(10, 4096, 256) == 80);
  CHECK(blocks(40, 4096, 256) == 120);
  CHECK(blocks(10, 192, 256) == 30);
  CHECK(blocks(100, 4096, 256) == 100);
  CHECK(blocks(10, 4096, 0) == 10);
  CHECK(blocks(10, 4096, 264) == -static_cast<int>(ir::Status::unaligned));
}

TEST_CASE("hopper: the launcher picks the kernel that the planner expects to be fastest") {
  const Resolution resolution = linear_layer();
  const std::vector<KernelPlan>& plans = std::get<GemmPlan>(resolution.outcome).kernels;
  const ir::Module module = module_for(resolution);
  std::set<std::string> used;
  for (std::int64_t m = 1; m <= 1 << 24; m += 1 + m / 20) {
    LaunchLog log;
    REQUIRE(run_launcher(present(module.launcher), product(m, 4096, 4096, 256), log) ==
            ir::Status::ok);
    const auto best = std::ranges::min_element(plans, {}, [&](const KernelPlan& plan) {
      return cost::Estimate(plan, m, 4096, 4096).nanoseconds;
    });
    INFO("M = " << m);
    CHECK(log.name == module.kernels.at(static_cast<std::size_t>(best - plans.begin()))->name);
    used.insert(log.name);
  }
  CHECK(used.size() == plans.size());
}

TEST_CASE(
    "hopper: a dynamic M gets a few kernels from decoding to prefill, and a fixed one gets one") {
  const std::vector<KernelPlan> plans = std::get<GemmPlan>(linear_layer().outcome).kernels;
  CHECK(plans.size() <= 28);
  CHECK(plans.front().schedule.tile.m * plans.front().schedule.tile.n >= 128 * 256);
  CHECK(plans.back().gemm.is_transposed());
  const Resolution fixed = hopper_gemm(R"("dtypes":{"a":"bf16"})", "8,1024,16384");
  const std::vector<KernelPlan>& only = std::get<GemmPlan>(fixed.outcome).kernels;
  REQUIRE(only.size() == 1);
  CHECK(only.front().schedule.split.splits());
}

TEST_CASE("hopper: hints without a tile narrow the choice, and one that cannot hold warns") {
  const auto tuned = [](std::string_view tuning) {
    return hopper_gemm(formatted(R"("dtypes":{{"a":"bf16"}},"tuning":{})", tuning),
                       R"("dynamic",1024,16384)");
  };
  const Resolution unsplit = tuned(R"({"split_k":1,"plan":{"band":4}})");
  const auto& plan = std::get<GemmPlan>(unsplit.outcome);
  CHECK(plan.kernels.size() > 3);
  CHECK(plan.workspace_bytes() == 0);
  for (const KernelPlan& kernel : plan.kernels) CHECK(kernel.schedule.raster_tiles == 4);
  CHECK(unsplit.spec.warnings.empty());
  CHECK(tuned(R"({"tile":[64,8,64],"plan":{"head_start":2}})").spec.warnings ==
        std::vector<std::string>{
            "tuning.plan.head_start: the plan for sm_90a cannot follow this hint"});
}

TEST_CASE("hopper: a tuning keeps stages that leave no room for the usual store") {
  const auto store_of = [](std::string_view tile, int stages) {
    const Resolution resolution = hopper_gemm(formatted(
        R"("dtypes":{{"a":"bf16","d":"bf16"}},"tuning":{{"tile":[{}],"stages":{},"plan":{{"transposed":true}}}})",
        tile, stages));
    REQUIRE(resolution.impossible() == nullptr);
    const auto& store = std::get<GemmPlan>(resolution.outcome).kernels.front().epilogue.buffered;
    return store ? store->warps : 0;
  };
  CHECK(store_of("160,128,64", 5) == 4);
  CHECK(store_of("160,128,64", 6) == 1);
  CHECK(store_of("48,64,256", 4) == 0);
  CHECK(store_of("32,192,256", 2) == 0);
}

TEST_CASE("hopper: copies of inputs keep clear of the counters that another gemm may use") {
  const Resolution copying =
      resolve_one(R"({"op":"gemm","target":"sm_90a","shape":[512,512,257],"dtypes":{"a":"bf16"}})");
  const ir::Module module = module_for(copying);
  sim::Simulator simulator(module);
  const std::vector<std::uint8_t> ones(std::size_t{512} * 512 * 4, 1);
  const Buffer input(simulator, ones);
  const Buffer d(simulator, ones);
  std::vector<std::uint8_t> bytes(1 << 20);
  const Buffer workspace(simulator, bytes);
  LauncherArguments arguments = product(512, 512, 257, workspace.argument());
  arguments["a"] = arguments["b"] = input.argument();
  arguments["d"] = d.argument();
  REQUIRE(run_launcher(present(module.launcher), arguments, simulator) == ir::Status::ok);
  simulator.download(bytes, workspace.address());
  CHECK(std::ranges::find(bytes, 1) - bytes.begin() == SplitPlan::counters_bytes);
}

}  // namespace
}  // namespace mmagen::testing
