#include <nlohmann/json.hpp>

#include "generate/artifact.hpp"
#include "harness/verify/gemm_draw.hpp"
#include "spec/write.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

Resolution gemm(std::string_view keys, std::string_view dtypes = R"("a":"bf16","d":"bf16")",
                std::string_view target = "sm_90a") {
  return resolve_one(formatted(
      R"({{"op":"gemm","target":"{}","shape":["dynamic","dynamic","dynamic"],"dtypes":{{{}}}{}}})",
      target, dtypes, keys));
}

TEST_CASE("a gemm that cannot be served is refused with one that can") {
  const std::vector<std::pair<Resolution, std::string>> cases{
      {gemm(R"(,"tuning":{"stages":6})"),
       "tuning.stages: 6 stages need 311408 bytes of shared memory and sm_90a allows 232448; 4 "
       "stages fit"},
      {gemm(R"(,"tuning":{"tile":[100,256,64]})"), "tuning.tile"},
      {gemm(R"(,"tuning":{"tile":[256,256,64]})"),
       "tuning.tile: its accumulator must fit in registers"},
      {gemm(R"(,"tuning":{"tile":[192,256,64]})"),
       "tuning.tile: its accumulator must fit in registers"},
      {gemm(R"(,"tuning":{"tile":[128,256,256]})"), "tuning.tile: two stages"},
      {gemm(R"(,"tuning":{"split_k":2})", R"("a":"f16","acc":"f16")"), "tuning.split_k"},
      {gemm(R"(,"tuning":{"split_k":2})", R"("a":"f16","acc":"f16")", "sm_80"), "tuning.split_k"},
      {gemm(R"(,"tuning":{"tile":[256,256,64],"stages":4})", R"("a":"bf16")", "gfx950"),
       "tuning.stages: 4 stages need more LDS, or more loads in flight, than gfx950 allows; 3 "
       "stages fit"},
      {gemm(R"(,"tuning":{"tile":[256,256,128]})", R"("a":"bf16")", "gfx942"),
       "tuning.tile: it must hold"},

      {gemm(R"(,"tuning":{"tile":[256,128,64],"stages":6})", R"("a":"bf16")", "sm_120a"),
       "tuning.stages: 6 stages need 294912 bytes of shared memory and sm_120a allows 101376; 2 "
       "stages fit"},
      {gemm(R"(,"tuning":{"tile":[128,128,256]})", R"("a":"f16")", "sm_86"),
       "tuning.tile: two stages need 262144 bytes"},
      {gemm(R"(,"tuning":{"tile":[512,512,32]})", R"("a":"f16")", "gfx942"), "tuning.tile"},
      {gemm(R"(,"tuning":{"stages":3})", R"("a":"f16")", "gfx1100"), "tuning.stages"},
      {gemm("", R"("a":"f32")"), "dtypes.a"},
      {gemm("", R"("a":"b1")"), "dtypes.a"},
      {gemm("", R"("a":"e4m3")", "gfx942"), "dtypes.a"},
      {gemm("", R"("a":"mxfp4")", "sm_100"), "target"},
      {gemm(R"(,"tuning":{"tile":[128,128,64]})", R"("a":"mxfp4")", "sm_100a"),
       "tuning.tile: for tcgen05"},
      {gemm("", R"("a":"f16","d":"s32")"), "dtypes.d"},
      {gemm("", R"("a":"bf16","acc":"f16")"), "dtypes.acc"},
      {gemm(R"(,"epilogue":{"activation":"gelu"})", R"("a":"f64")"), "epilogue.activation"},
      {gemm(R"(,"sparsity":{"pattern":"2:4","operand":"b"})", R"("a":"f16")", "sm_75"), "target"},
      {resolve_one(
           R"({"op":"gemm","target":"sm_90a","shape":[1073741824,2048,64],"dtypes":{"a":"f16"}})"),
       "shape"},
      {gemm("", R"("a":"bf16")", "sm_75"), "target"}};
  for (const auto& [resolution, words] : cases) {
    INFO(words);
    REQUIRE(resolution.impossible() != nullptr);
    INFO(to_text(resolution.impossible()->why));
    CHECK(to_text(resolution.impossible()->why).starts_with(words));
    CHECK(resolve_one(to_json(resolution.impossible()->nearest).dump()).impossible() == nullptr);
  }
}

TEST_CASE("an untuned plan fits every GPU that its target covers") {
  // From the CUDA programming guide: sm_75 allows a block 64 KiB, and sm_86, sm_89 and sm_120 99.
  for (const auto& [target, kib] : {std::pair{"sm_70", 64},
                                    {"sm_72", 64},
                                    {"sm_80", 99},
                                    {"sm_87", 99},
                                    {"sm_90", 99},
                                    {"sm_100", 99},
                                    {"sm_103", 99},
                                    {"sm_110", 99}}) {
    for (std::size_t i = 0; i < 20; ++i) {
      Spec spec = draw_gemm(i, {find_target(target)}).spec;
      spec.tuning = {};
      spec.request.m = spec.request.n = std::nullopt;
      INFO(to_json(spec).dump());
      const GemmPlan plan = std::get<GemmPlan>(resolve(spec, *find_target(target)).outcome);
      for (const auto* kernels : {&plan.kernels, &plan.fallbacks}) {
        for (const KernelPlan& kernel : *kernels) CHECK(kernel.shared_bytes <= kib * 1024);
      }
    }
  }
}

TEST_CASE("a tuning may use all the shared memory of its target's own GPU") {
  for (const auto& [target, tuning, bytes] :
       {std::tuple{"sm_80", R"({"tile":[256,128,64]})", 147456},
        {"sm_80", R"({"stages":3})", 73728},
        {"sm_90", R"({"tile":[256,128,64],"stages":4})", 196608},
        {"sm_100f", "{}", 229508}}) {
    const Resolution resolution =
        gemm(formatted(R"(,"tuning":{})", tuning), R"("a":"f16")", target);
    INFO(target << " " << tuning);
    CHECK(std::get<GemmPlan>(resolution.outcome).kernels.front().shared_bytes == bytes);
    CHECK(resolution.spec.warnings.empty());
  }
}

TEST_CASE("a resolved spec generates the same source as the one it came from") {
  for (std::size_t i = 0; i < 40; ++i) {
    const Resolution first = draw_gemm(i, all_targets());
    INFO(to_json(first.spec).dump());
    const bool same =
        generate({resolve_one(to_json(first.spec).dump())}, ArtifactKind::cuda).content ==
        generate({first}, ArtifactKind::cuda).content;
    CHECK(same);
  }
}

TEST_CASE("a stub stands for a missing instruction, never for a mistake") {
  const auto policy = [](std::string_view keys, std::string_view dtypes) {
    return gemm(formatted(R"(,"unsupported":"stub"{})", keys), dtypes, "gfx942").spec.unsupported;
  };
  CHECK(policy("", R"("a":"s4")") == Unsupported::stub);
  CHECK(policy("", R"("a":"f16","d":"s4")") == Unsupported::error);
  CHECK(policy(R"(,"tuning":{"stages":4})", R"("a":"f16")") == Unsupported::error);
}

TEST_CASE("a loop's bound keeps its parentheses") {
  const std::string source =
      generate({gemm("", R"("a":"s4")", "sm_80")}, ArtifactKind::cuda).content;
  CHECK(has(source, "i < (count < "));
}

TEST_CASE("a slower instruction than the card's best comes with advice") {
  const auto advice = [](std::string_view target) {
    return std::get<GemmPlan>(gemm("", R"("a":"f16")", target).outcome).advice;
  };
  CHECK(has(advice("sm_90"), "sm_90a"));
  CHECK(has(advice("sm_100"), "sm_100f gets tcgen05"));
  CHECK(advice("sm_100a").empty());
  CHECK(advice("sm_90a").empty());
  CHECK(advice("sm_120").empty());
}

TEST_CASE("plans with promotion, or with byte loads, do not spill") {
  for (const auto& [resolution, kind] :
       {std::pair{gemm("", R"("a":"e4m3")", "sm_89"), ArtifactKind::cubin},
        {resolve_one(R"({"op":"gemm","target":"sm_90a","shape":["dynamic","dynamic",83],
             "dtypes":{"a":"e4m3","d":"f16"},"epilogue":{"alpha":true,"bias":true,"activation":"silu"}})"),
         ArtifactKind::cubin},

        {gemm(R"(,"layout":{"a":"col","d":"col"},"batched":true)", R"("a":"u8","d":"e4m3fnuz")",
              "gfx1100"),
         ArtifactKind::hsaco}}) {
    if (!can_compile_for(resolution.target())) continue;
    check_none_is_slow(generate({resolution}, kind).reports);
  }
}

TEST_CASE("plans for mma.sync with short blocks of scales, FP6 or batches do not spill") {
  for (const auto& [target, keys] :
       {std::pair{"sm_120", R"("dtypes":{"a":"s8","d":"bf16"},"alignment":16,
               "scale":{"a":{"format":"bf16","block":32},"b":{"format":"bf16","block":64}})"},
        {"sm_120", R"("dtypes":{"a":"s8","d":"bf16"},"alignment":16,"layout":{"d":"col"},
               "scale":{"b":{"format":"bf16","block":32}})"},
        {"sm_80", R"("dtypes":{"a":"s8","b":"u4","d":"bf16"},"layout":{"d":"col"},
               "scale":{"b":{"format":"f32","block":32,"zero_point":8}})"},
        {"sm_120a", R"("dtypes":{"a":"e2m3","d":"f16","acc":"f16"},"layout":{"b":"row"})"},
        {"sm_89", R"("dtypes":{"a":"bf16"},"layout":{"a":"col"},"batched":true)"}}) {
    const Resolution resolution = resolve_one(
        formatted(R"({{"op":"gemm","target":"{}","shape":["dynamic","dynamic","dynamic"],{}}})",
                  target, keys));
    if (!can_compile_for(resolution.target())) continue;
    check_none_is_slow(generate({resolution}, ArtifactKind::cubin).reports);
  }
}

TEST_CASE("every tile compiles by both routes with no spill or serialised wgmma") {
  if (!can_compile_for(*find_target("sm_90a"))) return;
  std::vector<Resolution> gemms;
  for (const int m : {64, 128}) {
    for (const int n : {32, 112, 192, 256}) {
      gemms.push_back(gemm(
          formatted(
              R"(,"name":"g{0}_{1}","alignment":16,"tuning":{{"tile":[{0},{1},64],"plan":{{"cluster":{2}}}}})",
              m, n, 1 + n / 64 % 2),
          m == 64 ? R"("a":"f16","d":"f16")" : R"("a":"bf16")"));
    }
  }
  for (const Route route : all_values<Route>()) {
    const std::vector<KernelReport> reports = generate(gemms, ArtifactKind::cubin, route).reports;
    CHECK(reports.size() == gemms.size());
    for (const KernelReport& report : reports) {
      INFO(to_text(report));
      CHECK_FALSE(report.is_slow());
      CHECK(report.shared_bytes > 190000);
    }
  }
}

}  // namespace
}  // namespace mmagen::testing
