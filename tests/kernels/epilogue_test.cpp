// Formulas, pairs and further outputs, with each way of loading B and of storing D.
#include <cmath>
#include <filesystem>
#include <numbers>

#include "generate/artifact.hpp"
#include "generate/compile.hpp"
#include "harness/data/gemm_values.hpp"
#include "harness/gemm_launch.hpp"
#include "harness/verify/gemm.hpp"
#include "harness/verify/product_check.hpp"
#include "host_device.hpp"
#include "sim/simulator.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

constexpr std::string_view every_part = R"("epilogue":{"alpha":true,"beta":true,"bias":true,
    "pairs":"halves","formula":"silu(gate / 8) * up * w + x - s * t",
    "inputs":{"w":{"per":"row"},"x":{"per":"element","dtype":"f16"},"s":{"per":"launch"},
              "t":{"per":"column","dtype":"bf16"}},
    "outputs":{"pre":{"formula":"gate - up","dtype":"f16"}}})";
constexpr std::string_view swiglu = R"("epilogue":{"activation":"swiglu"})";

Resolution fused(std::string_view target, std::string_view keys, std::string_view epilogue) {
  return resolve_one(formatted(
      R"({{"name":"g","op":"gemm","target":"{}","shape":["dynamic","dynamic","dynamic"],{},{}}})",
      target, keys, epilogue));
}

const KernelPlan& first_kernel(const Resolution& resolution) {
  return std::get<GemmPlan>(resolution.outcome).kernels.front();
}

void check_fused(const Resolution& resolution, const GemmShape& shape) {
  const ir::Module module = module_for(resolution);
  sim::Simulator simulator(module, {.multiprocessors = 4});
  CHECK_NOTHROW(verify_gemm(resolution, module, {.shape = shape, .batches = 2}, simulator));
}

TEST_CASE("epilogue: gate meets up in the lane map of every target, in both orders of D") {
  for (const char* target : {"sm_70", "sm_80", "gfx90a", "gfx1100", "gfx1201", "gfx1250"}) {
    for (const char* layout : {R"({"d":"row"})", R"({"b":"row","d":"col"})"}) {
      INFO(target << layout);
      check_fused(
          fused(target, formatted(R"("dtypes":{{"a":"f16","d":"f16"}},"layout":{})", layout),
                every_part),
          {35, 278, 72});
    }
  }
}

TEST_CASE("epilogue: pairs and bytes leave by TMA, whichever way the kernel lies") {
  for (const auto& [target, d, tuning] :
       {std::tuple{"sm_90a", R"("d":"bf16"})", R"("tile":[128,256,64])"},
        {"sm_90a", R"("d":"e4m3"})", R"("tile":[64,192,64],"plan":{"side_by_side":true})"},
        {"sm_90a", R"("d":"f32"},"batched":true)", R"("tile":[64,128,64],"split_k":2)"},
        {"sm_90a", R"("d":"f16"})", R"("tile":[96,256,64],"plan":{"transposed":true})"},
        {"sm_90a", R"("d":"s8"},"layout":{"d":"col"})", R"("tile":[64,128,64])"},
        {"sm_100a", R"("d":"bf16"},"batched":true)", R"("tile":[128,128,64])"}}) {
    for (const std::string_view epilogue : {swiglu, every_part}) {
      const std::string keys =
          formatted(R"("alignment":16,"dtypes":{{"a":"bf16",{},"tuning":{{{}}})", d, tuning);
      INFO(target << keys << epilogue);
      const Resolution resolution = fused(target, keys, epilogue);
      if (epilogue != swiglu && resolution.impossible() != nullptr) continue;
      CHECK(first_kernel(resolution).epilogue.buffered.has_value());
      check_fused(resolution, {141, 310, 136});
    }
  }
}

TEST_CASE("epilogue: an activation may wait for the next tile's main loop, however short that is") {
  for (const auto& [d, tuning] : {std::pair{"bf16", R"("tile":[128,256,64])"},
                                  {"f32", R"("tile":[256,64,64])"},
                                  {"f16", R"("tile":[80,256,64],"plan":{"transposed":true})"}}) {
    const Resolution resolution = fused(
        "sm_90a",
        formatted(R"("alignment":16,"dtypes":{{"a":"bf16","d":"{}"}},"tuning":{{{}}})", d, tuning),
        R"("epilogue":{"bias":true,"activation":"gelu"})");
    INFO(tuning);
    CHECK(present(first_kernel(resolution).epilogue.buffered).holds_acc);
    for (const int k : {40, 330}) check_fused(resolution, {300, 520, k});
  }
}

TEST_CASE("epilogue: gelu keeps its accuracy over the whole line") {
  const Resolution resolution = fused("sm_80", R"("dtypes":{"a":"f16","d":"f32"})",
                                      R"("epilogue":{"bias":true,"activation":"gelu"})");
  const Gemm gemm(resolution.spec);
  const ir::Module module = module_for(resolution);
  sim::Simulator simulator(module);
  constexpr int n = 4000;
  GemmData data(gemm, {1, n, 0}, 1, {});
  for (int i = 0; i < n; ++i)
    data.bias.set(0, i, std::sinh((i - 0.5 * n) / 400) * (i % 100 == 0 ? 1e30 : 1));
  data.bias.set(0, 0, HUGE_VAL);
  data.bias.set(0, 1, std::nan(""));
  run_gemm(module, gemm, data, simulator);
  const Matrix& d = data.at(Role::d, 0);
  CHECK(d.at(0, 0) == HUGE_VAL);
  CHECK(std::isnan(d.at(0, 1)));
  int wrong = 0;
  for (int i = 2; i < n; ++i) {
    const double x = data.bias.at(0, i);
    // The rest of the stated 1e-6 is for a GPU's exp2, which the simulator rounds correctly.
    wrong +=
        std::abs(d.at(0, i) - x * std::erfc(-x / std::numbers::sqrt2) / 2) <= 6e-7 * std::abs(x)
            ? 0
            : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("epilogue: halves keep their own scales, and packing interleaves them") {
  for (
      const char* keys :
      {R"("dtypes":{"a":"e4m3"},"scale":{"a":{"format":"f32","block":128},"b":{"format":"f32","block":[128,128]}})",
       R"("dtypes":{"a":"e4m3"},"scale":{"format":"f32","block":"tensor","global":true})",
       R"("dtypes":{"a":"mxfp8"},"scale":{"layout":"swizzled_128x4"})",
       R"("dtypes":{"a":"f16","b":"u4"},"weights":{"order":"awq"},"scale":{"b":{"format":"f16","block":64,"zero_point":true}})",
       R"("dtypes":{"a":"bf16"},"sparsity":{"pattern":"2:4","operand":"b"})"}) {
    for (const char* target : {"sm_89", "sm_90a", "sm_100a"}) {
      INFO(target << keys);
      check_fused(fused(target, formatted(R"("alignment":16,{})", keys), swiglu), {20, 512, 256});
    }
  }
}

TEST_CASE("epilogue: the reference sees a wrong number in D and in a further output") {
  const Resolution resolution = fused("sm_80", R"("dtypes":{"a":"f16"})", every_part);
  const Gemm gemm(resolution.spec);
  const ir::Module module = module_for(resolution);
  sim::Simulator simulator(module);
  Random random(1);
  GemmData data(gemm, {9, 20, 16}, 1, {});
  fill_at_random(data, gemm, random);
  run_gemm(module, gemm, data, simulator);
  const auto check = [&] {
    return check_elements(gemm, std::get<GemmPlan>(resolution.outcome), data, Sums::rounded,
                          random);
  };
  CHECK(check() == 2 * 9 * 10);
  for (const auto& [matrix, place] : {std::pair{&data.named.at("pre").front(), "pre[8][9]"},
                                      {&data.matrices.at(Role::d).front(), "D[8][9]"}}) {
    matrix->set(8, 9, matrix->at(8, 9) * 1.01 + 0.001);
    CHECK(has(failure_of(check).second, place));
  }
}

TEST_CASE("epilogue: the launcher checks the formulas' arguments") {
  const ir::Module module = module_for(
      fused("sm_80", R"("dtypes":{"a":"f16"},"scale":{"b":{"format":"f32","block":[16,"all"]}})",
            every_part));
  LauncherArguments right{{"m", 8}, {"n", 64}, {"k", 8}};
  for (const char* name : {"a", "b", "d", "bias", "scale_b", "w", "x", "s", "t", "pre"})
    right[name] = 256;
  using enum ir::Status;
  for (const auto& [field, value, status] : {std::tuple{"ldd", 32, ok},
                                             {"ldd", 31, short_stride},
                                             {"ld_x", 31, short_stride},
                                             {"ld_pre", 31, short_stride},
                                             {"n", 48, wrong_size},
                                             {"s", 0, null_argument},
                                             {"pre", 0, null_argument},
                                             {"w", 258, unaligned}}) {
    LauncherArguments arguments = right;
    arguments[field] = value;
    HostDevice device;
    device.kernel = [](int, const std::vector<Argument>&) {};
    INFO(field << " = " << value);
    CHECK(run_launcher(present(module.launcher), arguments, device) == status);
  }
}

TEST_CASE("epilogue: the largest kernel of each ready spec stores by TMA, and does not spill") {
  if (!can_compile_for(*find_target("sm_90a"))) return;
  std::vector<Resolution> gemms;
  for (const auto& file : std::filesystem::directory_iterator(source_path("specs/fused"))) {
    const Resolution all =
        resolve_one(source_text("specs/fused/" + file.path().filename().string()));
    Spec one = all.spec;
    one.tuning = first_kernel(all).tuning();
    CHECK(
        first_kernel(gemms.emplace_back(resolve(one, all.target()))).epilogue.buffered.has_value());
  }
  REQUIRE(gemms.size() >= 3);
  for (const Route route : all_values<Route>()) {
    check_none_is_slow(generate(gemms, ArtifactKind::cubin, route).reports);
  }
}

}  // namespace
}  // namespace mmagen::testing
