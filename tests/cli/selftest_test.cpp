// A row that goes wrong costs only itself, and the report is there whatever happens.
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "harness/selftest/sample.hpp"
#include "testing.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

/// Five instructions, of which the mock gets the fourth right.
std::string five_rows() {
  const auto names = texts(sample_checks(*find_target("sm_80"), On::gpu), &Check::name);
  const auto right = std::ranges::find_if(
      names, [](const std::string& each) { return each.starts_with("mma_m8n8k4_f64"); });
  REQUIRE(right - names.begin() >= 3);
  return join({right - 3, right + 2}, " ");
}

/// A folder with the faulty driver and an empty tmp/.
class MockMachine {
 public:
  MockMachine() {
    run_tool({host_compiler(), "-std=c++17", "-shared", "-fPIC", "-xc++",
              source_path("tests/gpu/faulty_driver.inc"), "-o", folder.path("libcuda.so.1")});
    std::filesystem::create_directory(folder.path("tmp"));
  }

  /// In the script, `five` is a command that runs `rows`.
  [[nodiscard]] Finished run(std::string_view script) const {
    return shell(folder, formatted(R"(export LD_LIBRARY_PATH=$PWD TMPDIR=$PWD/tmp; rm -f hung
      rows=({}); five=("$0" selftest "${{rows[@]/#/--only=}}")
      {})",
                                   five_rows(), script));
  }
  [[nodiscard]] nlohmann::json report() const {
    return nlohmann::json::parse(folder.read("mmagen-selftest.json"));
  }

  ScratchFolder folder;
};

std::string verdicts_in(const nlohmann::json& report) {
  return join(texts(report["rows"],
                    [](const nlohmann::json& row) { return row["verdict"].get<std::string>(); }),
              " ");
}

TEST_CASE("selftest goes on after a crash, a hang, a fault and a wrong result") {
  if (!can_compile_for(*find_target("sm_80"))) return;
  const MockMachine machine;
  const Finished run = machine.run(R"(MOCK_CRASHES=${rows[0]} MOCK_HANGS=${rows[1]} \
    MOCK_FAULTS=${rows[2]} "${five[@]}" --time-limit 8)");
  INFO(run.errors);
  CHECK(run.status == 4);
  nlohmann::json report = machine.report();
  REQUIRE(verdicts_in(report) == "crash timeout fault ok wrong");
  CHECK(report["complete"] == true);
  CHECK(report["gpu"] == "Mock A100");
  CHECK(report["target"] == "sm_80");
  CHECK(report["driver_cuda"] == "12.8");
  CHECK(report["toolkit"] ==
        to_text(release_of(find_cuda_tool("ptxas", *find_target("sm_80"), {}))));
  CHECK(report["rows"][1]["message"] == "stopped after 8 s");
  CHECK(has(report["rows"][2]["message"].get<std::string>(), "CUDA_ERROR_ILLEGAL_ADDRESS"));
  CHECK(kill(std::stoi(machine.folder.read("hung")), 0) != 0);
  CHECK(std::filesystem::is_empty(machine.folder.path("tmp")));

  const nlohmann::json& wrong = report["rows"][4];
  const Finished again =
      machine.run(formatted("echo '{}' | {}", wrong["spec"].dump(),
                            replace_all(wrong["command"].get<std::string>(), "mmagen", R"("$0")")));
  CHECK(again.errors == formatted("mmagen: {}\n", wrong["message"].get<std::string>()));
}

TEST_CASE("selftest leaves a report when it is interrupted") {
  if (!can_compile_for(*find_target("sm_80"))) return;
  const MockMachine machine;
  for (const auto& [output, signal] :
       {std::pair{"", "TERM"}, {"-o - >mmagen-selftest.json", "TERM"}, {"", "KILL"}}) {
    const Finished run = machine.run(formatted(R"(rm -f mmagen-selftest.json
      MOCK_HANGS=${{rows[1]}} "${{five[@]}}" {} &
      until [ -s hung ]; do kill -0 $!; sleep 0.05; done
      kill -{} $!; wait $! || true
      if kill -KILL $(<hung); then echo left; fi)",
                                               output, signal));
    INFO(output << signal << run.errors);
    CHECK(verdicts_in(machine.report()) == "wrong unfinished not_run not_run not_run");
    CHECK(machine.report()["complete"] == false);
    if (signal == std::string_view("TERM")) CHECK(run.output.empty());
  }
}

TEST_CASE("selftest's report has a tool's words, without paths or the user's name") {
  const MockMachine machine;
  const Finished run = machine.run(R"(export USER=ada HOME="$PWD/Ada Lovelace"; mkdir "$HOME"
    cat >"$HOME/ptxas" <<'END'
#!/bin/bash
[ $1 = --version ] && exec echo release 13.0
printf 'no licence for ada. See %s and (/srv/secret); adapt \xff\n' "$HOME/notes"; exit 1
END
    chmod +x "$HOME/ptxas"
    MMAGEN_TOOL_PATH=$HOME "$0" selftest --only ${rows[0]})");
  INFO(run.errors);
  CHECK(run.status == 3);
  CHECK(verdicts_in(machine.report()) == "failed");
  const std::string message = machine.report()["rows"][0]["message"];
  CHECK(message.starts_with("ptxas failed with status 1"));
  CHECK(has(message, "no licence for <user>. See <path> and (<path>); adapt"));
  CHECK(!find_match(machine.folder.read("mmagen-selftest.json"), "/|Lovelace"));
}

TEST_CASE("selftest runs in the simulator") {
  const Finished run = mmagen({"selftest", "--on", "sim", "--target", "H100", "--only", "tile_f64",
                               "--only", "gemm_weights_awq", "--time-limit", "600", "-o", "-"});
  INFO(run.errors);
  CHECK(run.status == 0);
  nlohmann::json report = nlohmann::json::parse(run.output);
  REQUIRE(verdicts_in(report) == "ok ok ok");
  CHECK(report["gpu"].is_null());
  CHECK(report["rows"][1]["name"] == "gemm_weights_awq/small_m");
  CHECK(has(report["rows"][1]["plan"][0].get<std::string>(), "by TMA"));
}

TEST_CASE("selftest says what it lacks before it writes anything") {
  const MockMachine machine;
  for (const auto& [command, status, advice] :
       {std::tuple{R"("$0" selftest --on sim)", 2, "needs --target"},
        {R"("$0" selftest --on sim --target sm_80,sm_90)", 2, "one target"},
        {R"("$0" selftest --on sim --target sm_80 --only tile_f17)", 2, "nearest is tile_f16"},
        {R"("$0" selftest --target sm_90a)", 3, "does not run on this GPU"},
        {R"(MMAGEN_TOOL_PATH=tmp "$0" selftest)", 3, "needs ptxas"}}) {
    const Finished run = machine.run(command);
    INFO(command << run.errors);
    CHECK(run.status == status);
    CHECK(has(run.errors, advice));
    CHECK(!std::filesystem::exists(machine.folder.path("mmagen-selftest.json")));
  }
}

}  // namespace
}  // namespace mmagen::testing
