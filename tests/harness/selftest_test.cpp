// What the self-test samples, and how it times.
#include <nlohmann/json.hpp>
#include <set>

#include "harness/bench/bench.hpp"
#include "harness/selftest/gemm_sample.hpp"
#include "harness/selftest/report.hpp"
#include "test_arena.hpp"

namespace mmagen::testing {
namespace {

Check sampled_check(std::string_view target, const std::string& name) {
  const std::vector<Check> checks = sample_checks(*find_target(target), On::gpu);
  const auto found = std::ranges::find(checks, name, &Check::name);
  REQUIRE(found != checks.end());
  return *found;
}

TEST_CASE("selftest's sample has each group with each of its types, in specs that read back") {
  for (const char* name : {"sm_70", "sm_89", "sm_90a", "sm_100a", "sm_120a"}) {
    INFO(name);
    const Target& target = *find_target(name);
    std::set<std::string> missing;
    for (const Entry& entry : listed(target))
      missing.insert(formatted("{} {}", entry.group->name, entry.form.a));
    std::set<std::string> names;
    for (const Check& check : sample_checks(target, On::gpu)) {
      INFO(check.spec);
      CHECK(names.insert(check.name).second);
      if (check.name.ends_with("/large_m")) continue;
      const Resolution resolution = resolve_one(check.spec);
      REQUIRE(resolution.impossible() == nullptr);
      const Instruction& instruction = resolution.instruction();
      CHECK(instruction.mnemonic == check.instructions.front());
      if (resolution.spec.op == Op::mma)
        missing.erase(formatted("{} {}", instruction.group, instruction.form.a));
    }
    CHECK(join(texts(missing), ", ").empty());
    CHECK(names.contains("tile_f16"));
    if (target.name == "sm_90a") CHECK(names.contains("tile_warpgroup"));
    if (target.name == "sm_100a") CHECK(names.contains("tile_pair"));
    CHECK(names.contains("gemm_weights_gptq/large_m"));
    CHECK(names.contains("gemm_e4m3_sparse/small_m") == (target.sm >= 89));
    if (target.sm == 120) CHECK(names.contains("gemm_e2m1_ue4m3x16_swizzled_128x4/large_m"));
  }
}

TEST_CASE("selftest has no GEMM that every target refuses, or that bench cannot time") {
  const Target& target = *find_target("sm_120a");
  for (const Spec& spec : candidate_gemms(target)) {
    INFO(spec.name);
    const Resolution resolution = resolve(spec, target);
    if (resolution.impossible() != nullptr) {
      CHECK(is_one_of(present(spec.request.a), {Element::b1}));
      continue;
    }
    const ir::Module module = module_for(resolution);
    sim::Simulator simulator(module);
    TestArena arena(simulator);
    CompileQueue queue([](const ir::Module&) { return Compiled{.binary = "10"}; }, 1);
    std::vector<BenchRow> rows{{spec, {16, 32, 256}}};
    bench(rows, arena, queue, {10, 2}, [](const BenchRow&) {});
    CHECK((rows[0].failure ? rows[0].failure->what() : "") == std::string());
  }
}

TEST_CASE("selftest times what is right, and keeps bench's times or its complaint") {
  const Check check = sampled_check("sm_80", "gemm_bf16/small_m");
  Finished verified;
  std::function<Finished(const std::vector<std::string>&, const std::string&)> time;
  const auto outcome = [&] {
    return run_check(check, {.run = [&](const auto& words, const auto& spec, auto) {
                       return words.front() == "verify" ? verified : time(words, spec);
                     }});
  };
  nlohmann::json reply = nlohmann::json::parse(source_text("tests/released/v1/bench.json"));
  int status = 0;
  time = [&](const auto&, const auto&) { return Finished{status, reply.dump(), "a table\n"}; };

  verified.errors = "mmagen: warning: it spills\n";
  const SelftestReport report{{find_target("sm_80")}, Route::llvm, {check}, {outcome()}};
  nlohmann::json row = nlohmann::json::parse(report.json())["rows"][0];
  CHECK(row["verdict"] == "ok");
  CHECK(row["message"].is_null());
  CHECK(row["remarks"] == nlohmann::json::array({"it spills"}));
  CHECK(row["timing"]["shape"] == "16x4096x4096");
  CHECK(row["timing"]["ratio"] == reply[0]["rows"][0]["ratio"]);
  CHECK(has(report.line_for(0), "12.3 us, 1.15 of the speed of cuBLASLt #2"));

  reply[0]["rows"][0].update({{"peer", nullptr}, {"ratio", nullptr}});
  CHECK(!present(outcome().timing).ratio);

  reply[0]["rows"][0] = {{"ok", false}, {"message", "D[0][0] is 1"}};
  status = 4;
  CHECK(outcome().verdict == CheckVerdict::wrong);
  CHECK(outcome().message == "D[0][0] is 1");

  // A right kernel is timed alone if its peer faults.
  time = [&](const std::vector<std::string>& words, const auto&) {
    if (words.back() == "--no-peer")
      return Finished{0, source_text("tests/released/v1/bench.json")};
    reply[0]["rows"][0]["message"] = peer_faulted;
    return Finished{3, reply.dump()};
  };
  const Outcome alone = outcome();
  CHECK(alone.verdict == CheckVerdict::ok);
  CHECK(alone.timing);
  CHECK(contains(alone.remarks, std::string(peer_faulted)));

  // The real bench takes the command, and gets as far as asking for a GPU.
  time = [](std::vector<std::string> words, const std::string& spec) {
    words.insert(words.begin(), {"/usr/bin/env", "CUDA_VISIBLE_DEVICES=-1", program_path()});
    return run_program(words, spec);
  };
  const Outcome without_gpu = outcome();
  CHECK(without_gpu.verdict == CheckVerdict::failed);
  CHECK(has(without_gpu.message, "NVIDIA"));

  verified.status = 4;
  CHECK(outcome().command.starts_with("mmagen verify"));
}

}  // namespace
}  // namespace mmagen::testing
