// Timing and tuning, on the simulator with a made-up clock.
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "harness/bench/bench.hpp"
#include "harness/bench/ceiling.hpp"
#include "harness/bench/rotation.hpp"
#include "harness/bench/tune.hpp"
#include "runtime/interpreter.hpp"
#include "sim/simulator.hpp"
#include "spec/write.hpp"
#include "test_arena.hpp"

namespace mmagen::testing {
namespace {

constexpr GemmShape small_shape{24, 40, 72};

bool is_near(double found, double expected, double share = 1e-6) {
  return std::abs(found - expected) <= share * expected;
}

Spec named(const std::string& name, std::string_view keys = R"("dtypes": {"a": "f16"})") {
  return gemm_spec("sm_80", formatted(R"("name": "{}", {})", name, keys));
}

/// The simulator behind a test arena. A kernel's microseconds are those of its name's last digits.
struct Rig {
  ir::Module any = module_for(resolve(named("some"), *find_target("sm_80")));
  sim::Simulator simulator{any};
  TestArena arena{simulator};
  CompileQueue queue{
      [](const ir::Module& module) { return Compiled{.binary = split(module.name, "_").back()}; },
      2};

  /// A library kernel that computes a packed f16 product to f32 with mmagen's own kernel.
  Contestant peer(const std::string& name, double microseconds, bool computes = true) {
    return {name, [=, this](const GemmBuffers& buffers) {
              if (!arena.spend(microseconds) || !computes) return;
              const auto [m, n, k] = small_shape;
              const auto number = [](DeviceAddress each) {
                return static_cast<std::int64_t>(each);
              };
              const Buffer workspace(simulator, std::vector<std::uint8_t>(1 << 20));
              run_launcher(present(any.launcher),
                           {{"m", m},
                            {"n", n},
                            {"k", k},
                            {"a", number(buffers.a)},
                            {"b", number(buffers.b)},
                            {"d", number(buffers.d)},
                            {"workspace", workspace.argument()}},
                           simulator);
            }};
  }

  std::vector<BenchRow> bench_all(const std::vector<Spec>& specs, int batches = 1,
                                  Peers peers = Peers::raced) {
    std::vector<BenchRow> rows;
    rows.reserve(specs.size());
    for (const Spec& spec : specs) rows.push_back({spec, small_shape, batches});
    std::size_t finished = 0;
    bench(rows, arena, queue, final_pace, [&](const BenchRow&) { ++finished; }, peers);
    CHECK(finished == rows.size());
    return rows;
  }
};

TEST_CASE("a race's ratio survives a card that slows down, and stray slow turns") {
  Rig rig;
  const Workload workload(Gemm(named("some")), small_shape, 1, rig.arena, small_rotation);
  rig.arena.slowness = [](std::size_t turn) {
    return (1 + 0.004 * static_cast<double>(turn)) * (turn == 7 || turn == 20 ? 3 : 1);
  };
  const std::vector<double> times =
      race({rig.peer("one", 100), rig.peer("other", 100)}, workload, final_pace);
  CHECK(is_near(times[0], times[1], 1e-3));
  CHECK((times[0] > 100 && times[0] < 114));  // The range of the turns that were not stray.
}

TEST_CASE("a turn is whole laps of copies that fill the rotation") {
  Rig rig;
  const Workload workload(Gemm(named("some")), small_shape, 1, rig.arena, small_rotation);
  std::map<DeviceAddress, int> uses;
  const Contestant counter{"counter", [&](const GemmBuffers& buffers) {
                             rig.arena.spend(70);
                             ++uses[buffers.b];
                           }};
  race({counter}, workload, final_pace);
  --uses.at(workload.copy(0).b);  // The launch that finds how long one takes.
  CHECK(uses.size() == 4);        // 30000 / ((24 + 40) * 72 * 2)
  for (const auto& [address, count] : uses) CHECK(count == uses.begin()->second);
}

TEST_CASE("a small kernel runs before every timed launch, and its time does not count") {
  Rig rig;
  const Workload workload(Gemm(named("some")), small_shape, 1, rig.arena, small_rotation);
  int separators_seen = 0;
  int separated = 0;
  int launches = 0;
  const Contestant watcher{"watcher", [&](const GemmBuffers&) {
                             rig.arena.spend(5);
                             ++launches;
                             separated += rig.arena.separators - separators_seen;
                             separators_seen = rig.arena.separators;
                           }};
  CHECK(is_near(race({watcher}, workload, final_pace).front(), 5));
  CHECK(separated == launches);
  rig.arena.separator_microseconds = 0;
  CHECK(is_near(race({watcher}, workload, final_pace).front(), 5));
}

TEST_CASE("inputs rotate through 1 GB, or through what a small card has room for") {
  Rig rig;
  const auto rotation = [&](double free, std::string_view keys, std::size_t workloads) {
    rig.arena.free = static_cast<std::size_t>(free);
    return rotation_bytes_for(rig.arena, Gemm(named("some", keys)), workloads, 16);
  };
  const std::string_view plain = R"("dtypes": {"a": "f16"})";
  CHECK(rotation(80e9, plain, suite_shapes.size()) == 1e9);
  CHECK(rotation(6e9, plain, 1) == 1e9);
  CHECK(is_near(rotation(3e9, plain, 1), 0.7e9));
  CHECK(is_near(rotation(10e9, R"("dtypes": {"a": "f16", "b": "mxfp4"})", 1), 0.28e9));
  CHECK(remark_on_rotation(1e9).empty());

  rig.arena.free = 130000;
  const BenchRow row = rig.bench_all({named("usual_200")}).front();
  CHECK(row.rotation_bytes == 4 * (24 + 40) * 72 * 2);
  CHECK(has(join(row.remarks, ""), "rotate through only 0.0369 MB"));
}

TEST_CASE("a D that is larger than the inputs has fewer copies") {
  Rig rig;
  const Workload workload(Gemm(named("some")), {64, 64, 8}, 1, rig.arena, small_rotation);
  REQUIRE(workload.copies() == 15);
  CHECK(workload.copy(1).d != workload.copy(0).d);
  CHECK(workload.copy(2).d == workload.copy(0).d);
}

TEST_CASE("bench races a product's specs together, and a failure costs only its row") {
  Rig rig;
  rig.arena.library = [&](const GemmProblem& problem) {
    if (problem.a.type != Element::f16) return std::vector<Contestant>{};
    return std::vector{rig.peer("slow", 300), rig.peer("wrong", 1, false), rig.peer("fast", 100)};
  };
  rig.arena.broken = {"7"};
  const std::vector<BenchRow> rows = rig.bench_all(
      {named("usual_200"), named("idle_7"),
       named("tuned_50", R"("dtypes": {"a": "f16"}, "tuning": {"tile": [64, 64, 32]})"),
       named("refused_1", R"("dtypes": {"a": "f16"}, "tuning": {"stages": 999})"),
       named("alone_80", R"("dtypes": {"a": "s4"})")});
  CHECK(rig.arena.races == 3);  // The peer's heats, the f16 specs, and the s4 one.
  CHECK(present(rows[0].peer).name == "fast");
  CHECK(is_near(present(rows[0].ratio()), 0.5));
  CHECK(has(join(rows[0].remarks, ""), "wrong is left out"));
  CHECK(present(rows[1].failure).status() == Exit::wrong_result);
  CHECK(is_near(present(rows[2].ratio()), 2));
  CHECK(present(rows[3].failure).status() == Exit::refused);
  CHECK_FALSE(rows[4].failure);
  CHECK_FALSE(rows[4].ratio());
  CHECK(is_near(rows[4].microseconds, 80));
}

TEST_CASE("a fault in the peer's kernel is reported as the peer's") {
  Rig rig;
  rig.arena.library = [&](const GemmProblem&) {
    return std::vector{
        Contestant{"reckless", [&](const GemmBuffers&) { rig.arena.has_faulted = true; }}};
  };
  const Error failure = present(rig.bench_all({named("usual_200")}).front().failure);
  CHECK(failure.status() == Exit::environment);
  CHECK(has(failure.what(), "the vendor's library made the GPU fault"));
  CHECK(has(failure.what(), "reckless"));

  rig.arena.has_faulted = false;
  const BenchRow alone = rig.bench_all({named("usual_200")}, 1, Peers::left_out).front();
  CHECK_FALSE(alone.failure);
  CHECK(is_near(alone.microseconds, 200));
}

TEST_CASE("bench's check passes right grouped kernels, and counts only the groups that have rows") {
  Rig rig;
  const std::vector<BenchRow> rows = rig.bench_all(
      {named("rows_90", R"("dtypes": {"a": "bf16", "b": "nvfp4", "d": "bf16"}, "grouped": "rows",
           "gather": true, "scatter": true, "scale": {"b": {"global": true}}, "epilogue": {
           "bias": true, "formula": "acc * w + x", "inputs": {"w": {"per": "row"}, "x": {"per": "column"}}})"),
       named("masked_90",
             R"("dtypes": {"a": "f16"}, "grouped": "masked", "epilogue": {"beta": true})"),
       named("depth_90", R"("dtypes": {"a": "f16"}, "grouped": "k")")},
      3);
  for (const BenchRow& row : rows)
    CHECK((row.failure ? row.failure->what() : std::string()).empty());
  const Gemm gemm(named("some", R"("dtypes": {"a": "f16"}, "grouped": "rows")"));
  CHECK(operations_of(gemm.options, {5, 8, 16}, 1000) == 2 * 5 * 8 * 16);
  CHECK(input_bytes(gemm.options, gemm.b, {1, 8, 16}, 1000) == 2 * 8 * 16);
}

TEST_CASE("bench's check passes right kernels of any layout, epilogue and batch") {
  Rig rig;
  const std::vector<BenchRow> rows = rig.bench_all(
      {named("columns_90", R"("dtypes": {"a": "tf32"}, "batched": true, "alignment": 64,
                              "layout": {"a": "col", "b": "row", "d": "col"})"),
       named("fused_90", R"("dtypes": {"a": "bf16", "c": "f32", "d": "bf16"}, "batched": true,
           "epilogue": {"alpha": true, "beta": true, "bias": true, "activation": "silu"})"),
       named("gated_90", R"("dtypes": {"a": "bf16", "d": "bf16"}, "batched": true, "epilogue": {
           "bias": true, "pairs": "halves", "formula": "silu(gate) * up * w + x",
           "inputs": {"w": {"per": "row"}, "x": {"per": "element"}},
           "outputs": {"pre": {"formula": "gate"}}})"),
       named("scaled_90", R"("dtypes": {"a": "bf16", "d": "mxfp8"}, "batched": true,
                             "scale": {"d": {"layout": "swizzled_128x4"}})"),
       named("integers_90", R"("dtypes": {"a": "s8"}, "batched": true,
                               "epilogue": {"alpha": true, "beta": true})"),
       named("doubles_90", R"("dtypes": {"a": "f64"}, "batched": true)")},
      2);
  for (const BenchRow& row : rows) CHECK((row.failure ? row.failure->what() : "") == std::string());
  CHECK(has(join(rows[0].remarks, ""), "padded"));
}

TEST_CASE("bench's check passes right kernels of every ready spec") {
  Rig rig;
  std::vector<BenchRow> rows;
  for (const auto& file : std::filesystem::directory_iterator(source_path("specs/quantised"))) {
    const std::string text =
        source_text(formatted("specs/quantised/{}", file.path().filename().string()));
    rows.push_back(
        {std::get<Spec>(read_specs(text, {find_target("sm_89")}).front()), {5, 24, 136}});
    rows.back().spec.name = "ready_90";
  }
  rows.push_back({named("swizzled_90", R"("dtypes": {"a": "f16", "b": "mxfp4"}, "batched": true,
      "scale": {"b": {"layout": "swizzled_128x4"}})"),
                  small_shape, 2});
  rows.push_back({named("swizzled_zeros_90", R"("dtypes": {"a": "f16", "b": "u4"}, "scale":
      {"b": {"format": "ue8m0", "block": 32, "layout": "swizzled_128x4", "zero_point": true}})"),
                  {5, 40, 136}});
  rows.push_back({named("zeros_90", R"("dtypes": {"a": "f16", "b": "s8"}, "batched": true,
      "scale": {"b": {"format": "f32", "block": [16, 32], "zero_point": true}})"),
                  small_shape, 2});
  bench(rows, rig.arena, rig.queue, {100, 2}, [](const BenchRow&) {});
  CHECK(rows.size() > 12);
  for (const BenchRow& row : rows) {
    INFO(to_json(row.spec).dump());
    CHECK((row.failure ? row.failure->what() : "") == std::string());
  }
}

TEST_CASE("narrow weights have copies for the bytes that are read") {
  Rig rig;
  const auto copies = [&](std::string_view keys) {
    return Workload(Gemm(named("some", keys)), {1, 32, 128}, 1, rig.arena, small_rotation).copies();
  };
  CHECK(copies(R"("dtypes": {"a": "f16"})") == 4);                 // 30000 / (256 + 8192)
  CHECK(copies(R"("dtypes": {"a": "f16", "b": "mxfp4"})") == 13);  // 30000 / (256 + 2048 + 128)
}

TEST_CASE("bench packs a sparse input, and times the sparse library and the dense one") {
  Rig rig;
  rig.arena.library = [&](const GemmProblem& problem) {
    if (problem.a.order == Order::col) fail(Exit::environment, "no such layout");
    return std::vector{problem.sparse ? rig.peer("sparse", 100) : rig.peer("dense", 150)};
  };
  const auto sparse = [](std::string_view operand, std::string_view layout_a) {
    return named("sparse_50", formatted(R"("dtypes": {{"a": "f16"}}, "layout": {{"a": "{}"}},
        "sparsity": {{"pattern": "2:4", "operand": "{}"}})",
                                        layout_a, operand));
  };
  const std::vector<BenchRow> rows = rig.bench_all({sparse("b", "row"), sparse("a", "col")});
  CHECK(is_near(present(rows[0].ratio()), 2));
  CHECK(is_near(present(rows[0].ratio_to(rows[0].dense_peer)), 3));
  CHECK(is_near(present(rows[0].peer).weight_bytes, 40 * 72 * 1.125));
  CHECK(is_near(present(rows[0].dense_peer).weight_bytes, 40 * 72 * 2));
  CHECK_FALSE(rows[1].failure);
  CHECK_FALSE(rows[1].ratio());
  CHECK(has(join(rows[1].remarks, ""), "no such layout"));
}

TEST_CASE("the ceiling counts the bytes that are read, and sparse tensor cores") {
  const auto least = [&](std::string_view keys, const GemmShape& shape) {
    return present(
        least_microseconds("NVIDIA H100 80GB HBM3", Gemm(named("some", keys)), shape, 1));
  };
  const std::string_view sparse = R"("dtypes": {"a": "bf16", "d": "bf16"},
      "sparsity": {"pattern": "2:4", "operand": "b"})";
  const std::string_view narrow = R"("dtypes": {"a": "bf16", "b": "u4", "d": "bf16"},
      "scale": {"b": {"format": "f16", "block": 128, "zero_point": true}})";
  CHECK(is_near(least(sparse, {4096, 4096, 4096}), 137439.0 / 1880, 1e-4));
  CHECK(is_near(least(sparse, {16, 14336, 4096}), (66.060 + 0.590) / 3.09, 1e-4));
  CHECK(is_near(least(narrow, {4096, 4096, 4096}), 137439.0 / 940, 1e-4));
  CHECK(is_near(least(narrow, {16, 14336, 4096}), (29.360 + 1.147 + 0.590) / 3.09, 1e-4));
}

TEST_CASE("the ceiling is the slower of the tensor cores and the memory") {
  const Gemm gemm(named("some", R"("dtypes": {"a": "bf16", "d": "bf16"})"));
  const auto least = [&](const GemmShape& shape) {
    return present(least_microseconds("NVIDIA H100 80GB HBM3", gemm, shape, 1));
  };
  CHECK(is_near(least({4096, 4096, 4096}), 137439.0 / 940, 1e-4));
  CHECK(is_near(least({16, 14336, 4096}), 118.03 / 3.09, 1e-4));
  CHECK_FALSE(least_microseconds("NVIDIA H100 PCIe", gemm, small_shape, 1));
}

TEST_CASE("every candidate is a plan, and reads back as itself") {
  for (const char* target : {"sm_90a", "sm_80", "sm_75"}) {
    const TuneTask task(gemm_spec(target, R"("dtypes": {"a": "f16", "d": "f16"})"),
                        {{1024, 1024, 1024}}, 1);
    CHECK(task.candidates.size() >= 10);
    for (const Spec& spec : std::span(task.candidates).first(10)) {
      const std::string json = to_json(spec).dump();
      INFO(json);
      CHECK(resolve(spec, *spec.targets.front()).impossible() == nullptr);
      CHECK(to_json(std::get<Spec>(read_specs(json).front())).dump() == json);
    }
  }
}

struct Tuned {
  TuneResult result;
  std::string winner;
  std::multimap<std::string, Verdict> verdicts;
};

/// The candidates differ in their names, which give their times; the default takes 100.
Tuned tune_among(const std::vector<std::string>& names, double seconds = 1e6) {
  Rig rig;
  rig.arena.broken = {"7"};
  rig.arena.library = [&](const GemmProblem&) { return std::vector{rig.peer("peer", 60)}; };
  const auto spec_for = [](const std::string& name) {
    const int stages = name.starts_with("refused") ? 999 : 2;
    return named(name, formatted(R"("dtypes": {{"a": "f16"}},
        "tuning": {{"tile": [32, 32, 32], "stages": {}}})",
                                 stages));
  };
  CompileQueue queue([](const ir::Module& module) {
    return Compiled{.binary = split(module.name, "_").back(),
                    .reports = {{.spill_bytes = module.name.starts_with("spills") ? 8 : 0}}};
  });
  TuneTask task(named("default_100"), {small_shape}, 1);
  task.candidates.clear();
  std::ranges::transform(names, std::back_inserter(task.candidates), spec_for);
  Tuned tuned;
  tuned.result = tune(
      task, rig.arena, queue,
      {.budget = std::chrono::duration<double>(seconds),
       .verified_at = small_shape,
       .log = [&](const Trial& trial) { tuned.verdicts.emplace(trial.spec->name, trial.verdict); },
       .progress = [](double share) { CHECK(share <= 1); }});
  tuned.winner = tuned.result.winner ? tuned.result.winner->name : "";
  return tuned;
}

TEST_CASE("tune takes the fastest candidate that is sound") {
  const Tuned tuned =
      tune_among({"slow_150", "wrong_7", "spills_5", "refused_6", "good_80", "best_50"});
  CHECK(tuned.winner == "best_50");
  CHECK(is_near(tuned.result.over_default, 2));
  CHECK(is_near(present(tuned.result.over_peer), 1.2));
  CHECK(tuned.verdicts.find("wrong_7")->second == Verdict::wrong);
  CHECK(tuned.verdicts.find("spills_5")->second == Verdict::spills);
  CHECK(tuned.verdicts.find("refused_6")->second == Verdict::refused);
  CHECK(tuned.verdicts.count("best_50") == 2);
}

TEST_CASE("tune keeps the default on a tie, and starts no heat past its budget") {
  std::vector<std::string> names(14, "same_100");
  names.emplace_back("late_10");
  const Tuned hurried = tune_among(names, 1e-9);
  CHECK(hurried.result.tried == 14);
  CHECK(hurried.winner.empty());
  CHECK(is_near(present(hurried.result.over_peer), 0.6));
  CHECK(tune_among(names).winner == "late_10");
}

}  // namespace
}  // namespace mmagen::testing
