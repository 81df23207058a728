// The GEMM on tcgen05: its schedules and types in the simulator, and who gets it.
#include <set>

#include "generate/artifact.hpp"
#include "generate/compile.hpp"
#include "harness/verify/gemm.hpp"
#include "host_device.hpp"
#include "runtime/interpreter.hpp"
#include "sim/simulator.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

Resolution blackwell_gemm(std::string_view keys, std::string_view target = "sm_100a",
                          std::string_view shape = R"("dynamic","dynamic","dynamic")") {
  return resolve_one(formatted(R"({{"name":"g","op":"gemm","target":"{}","shape":[{}],{}}})",
                               target, shape, keys));
}

const GemmPlan& gemm_plan_in(const Resolution& resolution) {
  return std::get<GemmPlan>(resolution.outcome);
}

/// Notes the kernels that it runs.
class WatchedSimulator : public sim::Simulator {
 public:
  using Simulator::Simulator;
  void launch(const ir::Function& kernel, int blocks,
              const std::vector<Argument>& arguments) override {
    kernels.insert(kernel.name);
    Simulator::launch(kernel, blocks, arguments);
  }
  std::set<std::string> kernels;
};

/// On four SMs, so that each CTA takes several tiles.
void check_runs(std::string_view keys, const GemmShape& shape, std::string_view mnemonic,
                std::string_view kernel = "g_kernel") {
  INFO(keys << " with a K of " << shape.k);
  const Resolution resolution = blackwell_gemm(keys);
  CHECK(has(resolution.instruction().mnemonic, mnemonic));
  const ir::Module module = module_for(resolution);
  WatchedSimulator simulator(module, {.multiprocessors = 4});
  CHECK_NOTHROW(verify_gemm(resolution, module, {shape}, simulator));
  CHECK(simulator.kernels.contains(std::string(kernel)));
}

TEST_CASE("blackwell: each schedule is right over several waves, with a ragged last one") {
  for (
      const auto& [keys, mnemonic] : std::vector<std::pair<const char*, const char*>>{
          {R"("dtypes":{"a":"bf16","d":"bf16"},"tuning":{"tile":[128,256,64],"stages":2})",
           "::2.kind::f16"},
          {R"("dtypes":{"a":"f16","acc":"f16"},"tuning":{"tile":[128,48,128],"plan":{"cluster":1}})",
           "::1.kind::f16"},
          {R"("dtypes":{"a":"tf32"},"tuning":{"tile":[128,80,32],"split_k":3})", "::2.kind::tf32"},
          {R"("dtypes":{"a":"s8"},"layout":{"a":"col","b":"row"},"tuning":{"tile":[128,96,128]})",
           "::2.kind::i8"},
          {R"("dtypes":{"a":"e4m3","b":"e5m2","d":"e4m3"},"scale":{"format":"f32","block":"row"},
               "tuning":{"tile":[16,128,128],"split_k":2,"plan":{"transposed":true,"cluster":1}})",
           "::1.kind::f8f6f4"},
          {R"("dtypes":{"a":"bf16","d":"bf16"},"layout":{"b":"row","d":"col"},"batched":true,
               "epilogue":{"alpha":true,"beta":true,"bias":true,"activation":"silu"},
               "tuning":{"tile":[112,128,64]})",
           "::2.kind::f16"}}) {
    for (const GemmShape shape : {GemmShape{270, 300, 272}, {130, 20, 0}})
      check_runs(formatted(R"("alignment":16,{})", keys), shape, mnemonic);
  }
}

TEST_CASE("blackwell: the instruction takes block scales in both layouts") {
  for (const auto& [type, k, kind] : {std::tuple{"mxfp8", 128, "mxf8f6f4"},
                                      {"mxfp4", 256, "mxf4."},
                                      {"nvfp4", 256, "mxf4nvf4"}}) {
    for (const auto& [layout, n, ctas] : {std::tuple{"swizzled_128x4", 256, 2},
                                          {"swizzled_128x4", 128, 1},
                                          {"swizzled_128x4", 32, 1},
                                          {"linear", 192, 2}}) {
      // K ends inside a k-block, and for MX inside a word of scales.
      check_runs(
          formatted(
              R"("dtypes":{{"a":"{0}","b":"{0}","d":"bf16"}},"scale":{{"layout":"{1}"}},"alignment":16,
                     "tuning":{{"tile":[128,{2},{3}],"stages":2,"plan":{{"cluster":{4}}}}})",
              type, layout, n, k, ctas),
          {140, 270, 2 * k + 64}, kind);
    }
  }
}

TEST_CASE("blackwell: a few tokens with swizzled scales get a narrow tile") {
  const Resolution resolution =
      blackwell_gemm(R"("dtypes":{"a":"nvfp4","b":"nvfp4"},"scale":{"layout":"swizzled_128x4"})",
                     "sm_100a", R"("dynamic",4096,16384)");
  const KernelPlan& last = gemm_plan_in(resolution).kernels.back();
  CHECK(last.gemm.is_transposed());
  CHECK(last.schedule.split.splits());
  check_runs(R"("dtypes":{"a":"nvfp4","b":"nvfp4"},"scale":{"layout":"swizzled_128x4"},
      "tuning":{"tile":[16,128,256],"split_k":2,"plan":{"transposed":true,"cluster":1}})",
             {19, 200, 1088}, "mxf4nvf4");
}

TEST_CASE("blackwell: FP6 and FP4 come by TMA where it can address them, and else by threads") {
  const char* unpacked =
      R"("dtypes":{"a":"e3m2","b":"e2m1"},"alignment":32,"tuning":{"tile":[128,64,128]})";
  check_runs(unpacked, {140, 72, 384}, "f8f6f4");
  check_runs(unpacked, {140, 72, 192}, "f8f6f4", "g_any_kernel");
  const char* packed = R"("dtypes":{"a":"nvfp4","b":"nvfp4"},"scale":{"layout":"swizzled_128x4"},
      "tuning":{"tile":[128,128,256]})";
  for (const int k : {0, 33, 288}) check_runs(packed, {140, 72, k}, "mxf4nvf4", "g_any_kernel");
  const char* across_k = R"("dtypes":{"a":"mxfp4","b":"mxfp4"},"layout":{"b":"row"})";
  check_runs(across_k, {140, 71, 300}, "mxf4");
  CHECK(has(gemm_plan_in(blackwell_gemm(across_k)).advice, "element by element"));
}

TEST_CASE("blackwell: sparse inputs, scaled partial sums and narrow weights") {
  for (
      const auto& [keys, mnemonic] : std::vector<std::pair<const char*, const char*>>{
          {R"("dtypes":{"a":"bf16"},"sparsity":{"pattern":"2:4","operand":"b"},"tuning":{"tile":[48,128,128]})",
           "mma.sp.cta_group::2"},
          {R"("dtypes":{"a":"e4m3"},"sparsity":{"pattern":"2:4","operand":"a"},"layout":{"a":"col"},
               "tuning":{"tile":[128,64,256],"plan":{"cluster":1}})",
           "mma.sp.cta_group::1"},
          {R"("dtypes":{"a":"e4m3","d":"bf16"},"tuning":{"tile":[128,128,128],"stages":2},
               "scale":{"a":{"format":"f32","block":128},"b":{"format":"f32","block":[128,128]}})",
           "f8f6f4"},
          {R"("dtypes":{"a":"s8"},"scale":{"format":"f16","block":32},"tuning":{"tile":[128,48,256],"split_k":2})",
           "i8"},
          {R"("dtypes":{"a":"f16","b":"u4","d":"f16"},"tuning":{"tile":[64,128,64],"stages":3},
               "scale":{"b":{"format":"f16","block":128,"zero_point":true}})",
           "::1.kind::f16"},
          {R"("dtypes":{"a":"bf16","b":"nvfp4"},"tuning":{"tile":[16,128,128],"split_k":3})",
           "::1.kind::f16"}})
    check_runs(formatted(R"("alignment":16,{})", keys), {137, 267, 592}, mnemonic);
  check_runs(
      R"("dtypes":{"a":"tf32"},"sparsity":{"pattern":"1:2","operand":"a"},"tuning":{"tile":[128,32,64]})",
      {137, 67, 150}, "mma.sp", "g_any_kernel");
}

TEST_CASE("blackwell: 4:8 sparse FP4 runs with scales for 32, and the refusal of 16 says so") {
  const std::string sparse = R"("sparsity":{"pattern":"4:8","operand":"a"},"alignment":16,)";
  check_runs(sparse + R"("dtypes":{"a":"e2m1"},"scale":{"format":"ue4m3","block":32},
                         "tuning":{"tile":[128,128,512]})",
             {137, 140, 1024}, "mma.sp.cta_group::2.kind::mxf4nvf4");
  const Resolution nvfp4 = blackwell_gemm(sparse + R"("dtypes":{"a":"nvfp4"})");
  REQUIRE(nvfp4.impossible() != nullptr);
  CHECK(nvfp4.impossible()->why.field == "scale.block");
  CHECK(has(nvfp4.impossible()->why.message, "tcgen05"));
  CHECK(nvfp4.impossible()->nearest.targets.front()->name == "sm_100a");
}

TEST_CASE("blackwell: sparse FP8 takes pairs only in widths that CUTLASS allows") {
  for (const auto& [n, ctas] : {std::pair{48, 1}, {64, 2}}) {
    const Resolution resolution = blackwell_gemm(formatted(
        R"("dtypes":{{"a":"e4m3"}},"sparsity":{{"pattern":"2:4","operand":"a"}},"tuning":{{"tile":[128,{},256]}})",
        n));
    CHECK(resolution.instruction().form.cta_group == ctas);
    CHECK(resolution.instruction().unconfirmed.empty());
  }
}

TEST_CASE("blackwell: a sparse product with no K may have an unaligned D") {
  const Resolution resolution = blackwell_gemm(
      R"("dtypes":{"a":"f16"},"sparsity":{"pattern":"2:4","operand":"a"},"tuning":{"tile":[128,16,128]})");
  const ir::Module module = module_for(resolution);
  sim::Simulator simulator(module);
  CHECK_NOTHROW(verify_gemm(resolution, module,
                            {.shape = {9, 9, 0}, .spacings = {{{.offset = 1}, {}}}}, simulator));
}

TEST_CASE("blackwell: the launcher takes pairs for a large M, and splits K for a small one") {
  class B200 : public HostDevice {
   public:
    int multiprocessors() override { return 148; }
    void launch(const ir::Function& kernel, int grid,
                const std::vector<Argument>& /*arguments*/) override {
      last = {kernel.name, grid};
    }
    std::pair<std::string, int> last;
  };
  const ir::Module module = module_for(blackwell_gemm(
      R"("dtypes":{"a":"bf16","d":"bf16"},"alignment":16)", "B200", R"("dynamic",4096,4096)"));
  const auto launched = [&](std::int64_t m, std::int64_t workspace) {
    B200 device;
    run_launcher(present(module.launcher),
                 {{"m", m},
                  {"n", 4096},
                  {"k", 4096},
                  {"a", 256},
                  {"b", 256},
                  {"d", 256},
                  {"workspace", workspace}},
                 device);
    return device.last;
  };
  CHECK(launched(8192, 256) == std::pair<std::string, int>("g_t128x256_kernel", 148));
  CHECK(launched(8, 256) == std::pair<std::string, int>("g_t128x16_kernel", 4 * 32));
  CHECK(launched(8, 0).second <= 64);
}

TEST_CASE("blackwell: what tcgen05 does not serve stays on mma.sync, and check says so") {
  for (const auto& [keys, target, advice] :
       {std::tuple{R"("dtypes":{"a":"s8"})", "sm_100f", "the target sm_100a gets tcgen05"},
        {R"("dtypes":{"a":"s8"})", "sm_103a", ""},
        {R"("dtypes":{"a":"f64"})", "sm_100a", ""},
        {R"("dtypes":{"a":"f16"},"tuning":{"tile":[256,128,64]})", "sm_110a", "its tuning"}}) {
    const Resolution resolution = blackwell_gemm(keys, target);
    const GemmPlan& plan = gemm_plan_in(resolution);
    CHECK(resolution.instruction().form.family == Family::mma);
    CHECK(has(plan.advice, advice));
    CHECK(plan.advice.empty() == std::string_view(advice).empty());
    CHECK_FALSE(has(plan.caveat, "tcgen05"));
  }
  const Finished run =
      mmagen({"check", "--spec", "-"},
             R"({"op":"gemm","target":"sm_103f","shape":[256,256,256],"dtypes":{"a":"f16"}})");
  CHECK(has(run.output, "has run on a Blackwell GPU"));
  CHECK(has(run.output, "data sheet"));
}

TEST_CASE("blackwell: the largest tile of each kind compiles by both routes with no spill") {
  if (!can_compile_for(*find_target("sm_100a"), {8, 8})) return;
  std::vector<Resolution> gemms;
  for (
      const char* keys :
      {R"("dtypes":{"a":"bf16","d":"bf16"},"epilogue":{"bias":true,"activation":"gelu"},"tuning":{"stages":4})",
       R"("dtypes":{"a":"nvfp4","b":"nvfp4","d":"bf16"},"tuning":{"stages":4})",
       R"("dtypes":{"a":"e2m3","b":"e2m1","d":"f16"},"tuning":{"stages":4})",
       R"("dtypes":{"a":"f16","b":"u4","d":"f16"},"tuning":{"stages":4})",
       R"("dtypes":{"a":"e4m3","d":"bf16"},"tuning":{"stages":4},
           "scale":{"a":{"format":"f32","block":128},"b":{"format":"f32","block":[128,128]}})"}) {
    Resolution& gemm = gemms.emplace_back(blackwell_gemm(formatted(R"("alignment":16,{})", keys)));
    gemm.spec.name = formatted("g{}", gemms.size());
    const KernelPlan& kernel = gemm_plan_in(gemm).kernels.front();
    CHECK(kernel.schedule.tile.n == (kernel.mainloop.promotes() ? 128 : 256));
  }
  for (const Route route : all_values<Route>()) {
    check_none_is_slow(generate(gemms, ArtifactKind::cubin, route).reports);
  }
}

}  // namespace
}  // namespace mmagen::testing
