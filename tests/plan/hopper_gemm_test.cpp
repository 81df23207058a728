#include <nlohmann/json.hpp>

#include "generate/artifact.hpp"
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
       "tuning.stages: 6 stages need 327776 bytes of shared memory and sm_90a allows 232448; 4 "
       "stages fit"},
      {gemm(R"(,"tuning":{"tile":[100,256,64]})"), "tuning.tile"},
      {gemm(R"(,"layout":{"b":"row"})"), "layout.b"},
      {gemm("", R"("a":"s8")"), "dtypes.a"},
      {resolve_one(
           R"({"op":"gemm","target":"sm_90a","shape":[1073741824,2048,64],"dtypes":{"a":"f16"}})"),
       "shape"},
      {gemm("", R"("a":"f16")", "sm_90"), "target"}};
  for (const auto& [resolution, words] : cases) {
    REQUIRE(resolution.impossible() != nullptr);
    CHECK(to_text(resolution.impossible()->why).starts_with(words));
    CHECK(resolve_one(to_json(resolution.impossible()->nearest).dump()).impossible() == nullptr);
  }
}

TEST_CASE("a resolved spec generates the same source as the one it came from") {
  const Resolution first = gemm("");
  CHECK(generate({resolve_one(to_json(first.spec).dump())}, ArtifactKind::cuda).content ==
        generate({first}, ArtifactKind::cuda).content);
}

TEST_CASE("the generated GEMM is short enough to read") {
  for (const char* dtypes : {R"("a":"bf16","d":"bf16")", R"("a":"f16")"}) {
    const std::string source = generate({gemm("", dtypes)}, ArtifactKind::cuda).content;
    CHECK(std::ranges::count(source, '\n') < 600);
    CHECK(has(source, "for (int k_first = 0; k_first < k; k_first += tile_k)"));
  }
}

TEST_CASE("every tile compiles by both routes with no spill or serialised wgmma") {
  if (!can_compile_for(*find_target("sm_90a"))) return;
  std::vector<Resolution> gemms;
  for (const int m : {64, 128}) {
    for (const int n : {64, 128, 192, 256}) {
      gemms.push_back(gemm(
          formatted(
              R"(,"name":"g{0}_{1}","tuning":{{"tile":[{0},{1},64],"plan":{{"cluster":{2}}}}})", m,
              n, 1 + n / 64 % 2),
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
