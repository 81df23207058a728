#include <nlohmann/json.hpp>

#include "cli/bench_report.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using Json = nlohmann::ordered_json;

/// Three layers, whose ratios are 2, 0.5 and 0.8. The first two are in the first band.
std::vector<BenchRow> timed_layers() {
  const Spec spec =
      resolve_one(
          R"({"name":"g","op":"gemm","target":"sm_90a","shape":["dynamic",4096,4096],"dtypes":{"a":"bf16"}})")
          .spec;
  std::vector<BenchRow> rows;
  for (const auto& [m, peer_time] : {std::pair{1, 40.0}, {16, 10.0}, {17, 16.0}}) {
    rows.push_back(
        {.spec = spec,
         .shape = {m, 4096, 4096},
         .layer = "some o",
         .microseconds = 20,
         .rotation_bytes = 1e9,
         .peer = PeerTime{.name = "peer", .microseconds = peer_time, .weight_bytes = 3e7}});
  }
  return rows;
}

const cli::BenchConditions on_h100{.gpu = "NVIDIA H100 80GB HBM3", .seed = 77};

void check_has_keys_of(const Json& released, const Json& now) {
  if (released.is_array() && !released.empty())
    return check_has_keys_of(released.front(), now.at(0));
  CHECK(std::string(now.type_name()) == released.type_name());
  if (!released.is_object()) return;
  for (const auto& [key, value] : released.items()) {
    INFO(key);
    REQUIRE(now.contains(key));
    check_has_keys_of(value, now[key]);
  }
}

TEST_CASE("bench's JSON keeps every released key, with its type") {
  const std::vector<BenchRow> rows = timed_layers();
  check_has_keys_of(Json::parse(source_text("tests/released/v1/bench.json")),
                    cli::BenchReport(rows, on_h100).json());
}

TEST_CASE("a report on layers gives the seed, each band's mean and the worst shape") {
  const std::vector<BenchRow> rows = timed_layers();
  const cli::BenchReport report(rows, on_h100);
  CHECK(has(report.heading(), "--seed 77"));
  CHECK(has(report.summary(), "mean 0.928 over 3 of 3 shapes; worst 0.500 at 16x4096x4096"));
  const Json json = report.json().at(0);
  CHECK(json.at("seed") == 77);
  CHECK(std::abs(json.at("bands").at(0).at("geometric_mean").get<double>() - 1) < 1e-9);
  CHECK(std::abs(json.at("bands").at(1).at("geometric_mean").get<double>() - 0.8) < 1e-9);
}

}  // namespace

}  // namespace mmagen::testing
