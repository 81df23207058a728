// `bench --from`, and what `bench` and `tune` refuse before they look for a GPU.
#include <cmath>

#include "testing.hpp"

namespace mmagen::testing {
namespace {

std::string row(int m, std::string_view rest) {
  return formatted(R"({{"shape": {{"m": {}, "n": 2, "k": 3}}, {}}})", m, rest);
}

std::string timed_row(int m, double ratio, bool same_epilogue = true) {
  return row(m, formatted(R"("ok": true, "ratio": {}, "peer": {{"same_epilogue": {}}})", ratio,
                          same_epilogue));
}

Finished chart_of(const std::vector<std::string>& rows) {
  return mmagen({"bench", "--from", "-"},
                formatted(R"([{{"name": "a<b", "gpu": "G", "geometric_mean": 1, "rows": [{}]}}])",
                          join(rows, ",")));
}

TEST_CASE("the chart draws a loss as long as the inverse win, and marks what has no ratio") {
  const Finished run = chart_of({timed_row(1, 1.25), timed_row(2, 0.8, false),
                                 row(3, R"("ok": true, "ratio": null)"), row(4, R"("ok": false)")});
  REQUIRE(run.status == 0);
  const auto bar = [&](std::string_view style) {
    const std::vector<std::string> found = present(find_match(
        run.output,
        formatted(R"re(class="{}" x="([0-9.]+)" y="[0-9.]+" width="([0-9.]+)")re", style)));
    return std::pair{std::stod(found[1]), std::stod(found[2])};
  };
  CHECK(bar("win").second > 20);
  CHECK(bar("loss").second == bar("win").second);
  CHECK(bar("loss").first + bar("loss").second == bar("win").first);
  for (const char* text : {">1.250<", ">0.800*<", ">no peer<", ">failed<", ">4 x 2 x 3<",
                           ">a&lt;b<", ">geometric mean<", "without the epilogue"})
    CHECK(has(run.output, text));
}

TEST_CASE("the chart of layers has a dot for each shape, on logarithmic axes") {
  const Finished run = mmagen(
      {"bench", "--from", "-"},
      formatted(
          R"([{{"name": "x", "gpu": "G", "geometric_mean": 1, "rows": [{}, {}, {}, {}],
          "worst": {{"shape": {{"m": 100, "n": 2, "k": 3}}, "ratio": 0.5}},
          "bands": [{{"first_m": 1, "last_m": 100, "geometric_mean": 0.97}}]}}])",
          row(1, R"("ok": true, "ratio": 2, "peer": {"same_epilogue": true}, "layer": "<L>")"),
          timed_row(10, 1), timed_row(100, 0.5), row(4, R"("ok": false)")));
  REQUIRE(run.status == 0);
  const auto dot = [&](std::string_view style, int m) {
    const std::vector<std::string> found = present(find_match(
        run.output,
        formatted(R"re(class="{}" cx="([0-9.]+)" cy="([0-9.]+)"[^,]*, {} x)re", style, m)));
    return std::pair{std::stod(found[1]), std::stod(found[2])};
  };
  const auto first = dot("win", 1);
  const auto middle = dot("win", 10);
  const auto last = dot("loss", 100);
  CHECK((first.first < middle.first && first.second < middle.second));
  CHECK(std::abs(first.first + last.first - 2 * middle.first) < 0.3);
  CHECK(std::abs(first.second + last.second - 2 * middle.second) < 0.3);
  for (const char* text :
       {">0.97<", "at worst 0.500, for 100 x 2 x 3", "&lt;L&gt;", "1 of 4 shapes"})
    CHECK(has(run.output, text));
}

TEST_CASE("the chart refuses what bench did not write") {
  for (const char* text : {"", "[]", "{}", "[3]", R"([{"name": "x"}])"})
    CHECK(mmagen({"bench", "--from", "-"}, text).status == 1);
  CHECK(chart_of({timed_row(1, 0)}).status == 1);
}

TEST_CASE("bench and tune refuse flags that do not apply") {
  const std::string spec = source_path("specs/gemm_bf16.json");
  for (const std::vector<std::string>& arguments : std::vector<std::vector<std::string>>{
           {"bench", "--from", "-", "--suite"},
           {"bench", "--from", "-", "--format", "json"},
           {"bench", "--spec", spec, "--batch", "2"},
           {"bench", "--spec", spec, "--shape", "0x8x8"},
           {"bench", "--spec", spec, "--fix", "x"},
           {"bench", "--spec", spec, "--layers", "--suite"},
           {"bench", "--spec", spec, "--layers", "--shape", "8x8x8"},
           {"bench", "--spec", spec, "--seed", "3"},
           {"bench", "--spec", spec, "--layers", "--sample", "0"},
           {"tune", "--spec", spec, "--fix", "nk"},
           {"tune", "--spec", spec, "--budget", "0"},
           {"tune", "--spec", spec, "--target", "sm_80,sm_90a"}}) {
    INFO(join(arguments, " "));
    CHECK(mmagen(arguments).status == 2);
  }
}

}  // namespace
}  // namespace mmagen::testing
