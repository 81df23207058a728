// Each command on a mock of ROCm, with real code objects.
#include "gpu/mock_rocm.hpp"
#include "harness/bench/tune.hpp"
#include "harness/data/npy.hpp"
#include "harness/selftest/sample.hpp"

namespace mmagen::testing {
namespace {

using nlohmann::json;

/// Its sizes are constants, so that `tune` and `verify` take no larger ones.
std::string small_gemm(std::string_view target,
                       std::string_view keys = R"("dtypes": {"a": "bf16", "d": "bf16"})") {
  return formatted(R"({{"name": "g", "op": "gemm", "target": "{}", "shape": [24, 40, 128], {}}})",
                   target, keys);
}

/// Of one family, in the table's default forms.
std::string table_rows(std::string_view target, Family family) {
  std::string specs;
  for (const Entry& entry : listed(*find_target(target))) {
    if (entry.form.family == family) specs += line_of(resolve(entry).spec);
  }
  return specs;
}

TEST_CASE("on ROCm, verify runs a GEMM with float arguments by both routes") {
  if (!can_compile_for(*find_target("gfx942"))) return;
  const RocmMachine machine(
      mi300x,
      small_gemm("gfx942", R"("dtypes": {"a": "f16"}, "epilogue": {"alpha": true, "beta": true})"));
  for (const char* route : {"llvm", "source"}) {
    CHECK(machine.output_of(formatted(R"("$0" verify --spec spec.json --on gpu --via {})", route))
              .starts_with("g for gfx942 on Mock MI300X: ok"));
  }
}

TEST_CASE("on ROCm, a generic target and either wave size run on a GPU that they suit") {
  for (const auto& [target, wave] : {std::pair{"gfx11-generic", 32}, {"gfx1151", 64}}) {
    const RocmMachine machine(
        "gfx1151",
        formatted(
            R"({{"name": "x", "target": "{}", "wave": {}, "shape": [16, 16, 16], "dtypes": {{"a": "f16"}}}})",
            target, wave));
    CHECK(has(machine.output_of(R"("$0" verify --spec spec.json --on gpu)"), "on AMD gfx1151: ok"));
    const Finished elsewhere =
        machine.run(R"(MOCK_GPUS=gfx1201 "$0" verify --spec spec.json --on gpu)");
    CHECK(elsewhere.status == 3);
    CHECK(has(elsewhere.errors,
              formatted("code for {} does not run on this GPU, AMD gfx1201 (gfx1201)", target)));
  }
}

TEST_CASE("on ROCm, run gives the simulator's result") {
  const RocmMachine machine("gfx950:sramecc+:xnack-",
                            small_gemm("gfx950", R"("dtypes": {"a": "f16"})"));
  for (const auto& [name, rows, cols] : {std::tuple{"a.npy", 24, 128}, {"b.npy", 128, 40}}) {
    Matrix matrix(Element::f32, rows, cols);
    for (int i = 0; i < rows * cols; ++i) matrix.set(i / cols, i % cols, i % 7 - 3);
    std::ignore = machine.folder.write(name, npy_of({matrix}, false));
  }
  const auto result_on = [&](const char* device) {
    return machine.output_of(
        formatted(R"("$0" run --spec spec.json --a a.npy --b b.npy --on {})", device));
  };
  CHECK((result_on("gpu") == result_on("sim")));
}

TEST_CASE("on ROCm, matrix and compare take the machine's GPU") {
  const std::string rows = table_rows("gfx1100", Family::wmma);
  const auto count = std::ranges::count(rows, '\n');
  const RocmMachine machine("gfx1100", rows);
  CHECK(machine.output_of(R"("$0" matrix --on gpu)") ==
        formatted("{} passed, 0 failed, 0 skipped\n", count));
  CHECK(has(machine.output_of(R"("$0" compare --outputs 256)"),
            formatted("{} instructions on AMD gfx1100: 0 of", count)));
}

TEST_CASE("on ROCm, bench times a GEMM beside hipBLASLt's fastest algorithm") {
  const RocmMachine machine(mi300x, small_gemm("gfx942"));
  const json reply =
      json::parse(machine.output_of(R"("$0" bench --spec spec.json -o r.json; cat r.json)"));
  CHECK(reply[0]["gpu"] == "Mock MI300X");
  const json& row = reply[0]["rows"][0];
  CHECK(row["peer"]["name"] == "hipBLASLt #2");
  // The small kernel between launches is taken off. Each of a launcher's kernels takes 10 us.
  CHECK(std::lround(100 * row["peer"]["microseconds"].get<double>()) == 2000);
  CHECK(std::lround(100 * row["mmagen"]["microseconds"].get<double>()) % 1000 == 0);
  CHECK(has(machine.output_of(R"("$0" bench --from r.json)"), "over hipBLASLt"));
}

TEST_CASE("on ROCm 6, bench takes that release's hipBLASLt, and asks it for no scale mode") {
  const RocmMachine machine(
      mi300x,
      small_gemm(
          "gfx942",
          R"("dtypes": {"a": "e4m3fnuz", "d": "bf16"}, "scale": {"format": "f32", "block": "row"})"));
  const std::string bench = R"(MOCK_HIP_VERSION=60342134 "$0" bench --spec spec.json)";
  const std::string alone = machine.output_of("mv libamdhip64.so.7 libamdhip64.so.6; " + bench);
  CHECK(has(alone, "cannot load libhipblaslt.so.0; install ROCm's"));
  CHECK(has(machine.output_of("mv libhipblaslt.so.1 libhipblaslt.so.0; " + bench),
            "hipBLASLt #2 without the scales"));
}

TEST_CASE("on ROCm, tune races plans and writes the spec") {
  const TuneTask task(resolve_one(small_gemm("gfx942")).spec, {{24, 40, 128}}, 1);
  const RocmMachine machine(
      mi300x, small_gemm("gfx942") + "\n" + join(texts(task.candidates, line_of), ""));
  const Finished run = machine.run(R"("$0" tune --spec spec.json --budget 0.001 --log log.jsonl)");
  INFO(run.errors);
  REQUIRE(run.status == 0);
  CHECK(json::parse(run.output)["name"] == "g");
  CHECK(has(run.errors, "against the peer"));
  CHECK(has(machine.folder.read("log.jsonl"), R"("status":"ok")"));
}

TEST_CASE("on ROCm, selftest reports the GPU, a right result and a fault") {
  const Check check = sample_checks(*find_target("gfx942"), On::gpu).front();
  const RocmMachine machine(mi300x, check.spec);
  const std::string selftest = formatted(R"("$0" selftest --only {} -o -)", check.name);
  json report = json::parse(machine.output_of(selftest));
  CHECK(report["gpu"] == "Mock MI300X");
  CHECK(report["target"] == "gfx942");
  CHECK(report["multiprocessors"] == 12);
  CHECK(report["hip"] == "7.1");
  CHECK(report["driver_cuda"].is_null());
  CHECK(report["rows"][0]["verdict"] == "ok");
  report = json::parse(machine.run("MOCK_FAULTS=1 " + selftest).output);
  CHECK(report["rows"][0]["verdict"] == "fault");
  CHECK(has(report["rows"][0]["message"].get<std::string>(), "hipErrorIllegalAddress"));
}

TEST_CASE("on ROCm, doctor shows the GPU and hipBLASLt, or why there is none") {
  const RocmMachine machine(mi300x, "");
  CHECK(machine.output_of(R"("$0" doctor)")
            .ends_with("GPU        Mock MI300X (gfx942; HIP 7.1)\nhipBLASLt  loaded\n"));
  for (const auto& [setting, advice] :
       {std::pair{"MOCK_GPUS=", "AMD's HIP finds no GPU to use: hipErrorNoDevice"},
        {"MOCK_GPUS=gfx1030", "is gfx1030, which mmagen does not generate for"},
        {"MOCK_HIP_VERSION=50731921", "HIP 5.7, and mmagen needs 6.0"}}) {
    const Finished run = machine.run(formatted(R"({} "$0" compare)", setting));
    CHECK(run.status == 3);
    CHECK(has(run.errors, advice));
  }
}

TEST_CASE("on ROCm, a call that fails is named, and nothing leaks") {
  const RocmMachine machine(mi300x, small_gemm("gfx942"));
  // The third launch is in the first capture.
  for (const char* call : {"hipMalloc:2", "hipModuleLoadData:2", "hipModuleLaunchKernel:3",
                           "hipGraphUpload:2", "hipEventCreate:2"}) {
    const Finished run =
        machine.run(formatted(R"(MOCK_FAILS={} "$0" bench --spec spec.json)", call));
    INFO(call << ": " << run.output << run.errors);
    CHECK(has(run.output, "the GPU failed: hipErrorOutOfMemory in " + split(call, ":").front()));
  }
}

}  // namespace
}  // namespace mmagen::testing
