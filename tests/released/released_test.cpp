// What users wrote against a release must keep working. v1/ is frozen: its specs and examples are
// those of commit 9c58376, and its other files record what that commit's program said.
#include <nlohmann/json.hpp>

#include "generate/artifact.hpp"
#include "harness/verify/gemm.hpp"
#include "ir/builder.hpp"
#include "sim/simulator.hpp"
#include "testing.hpp"
#include "toolchain/external.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

using nlohmann::json;

std::string frozen(std::string_view name) {
  return source_text(formatted("tests/released/v1/{}", name));
}

std::vector<json> frozen_lines(std::string_view name) {
  std::vector<json> values;
  for (const std::string& line : split(frozen(name), "\n")) values.push_back(json::parse(line));
  return values;
}

/// The content of one of the release's spec files.
std::string released_specs(std::string_view path) {
  for (const json& file : frozen_lines("specs.jsonl")) {
    if (file.at("path") == path) return file.at("content").dump();
  }
  return "";
}

/// Each key's path, with `*` for an array's elements, and the type of its value.
void add_keys(const json& value, const std::string& path, std::vector<std::string>& keys) {
  if (!value.is_null()) add_once(keys, formatted("{} {}", path, value.type_name()));
  if (!value.is_structured()) return;
  for (const auto& item : value.items())
    add_keys(item.value(), formatted("{}/{}", path, value.is_array() ? "*" : item.key()), keys);
}

TEST_CASE("released: every spec file is accepted wherever it was, with no warning") {
  const std::vector<json> files = frozen_lines("specs.jsonl");
  CHECK(files.size() == 41);
  for (const json& file : files) {
    INFO(file.at("path"));
    const Finished run =
        mmagen({"check", "--spec", "-", "--format", "json"}, file.at("content").dump());
    CHECK(run.errors.empty());
    const json results = json::parse(run.output);
    CHECK(std::ranges::count_if(results, [](const json& each) { return each.at("ok"); }) >=
          file.at("accepted"));
  }
}

TEST_CASE("released: every tuning is accepted on every target that took it, with no warning") {
  const std::string tuned = json(frozen_lines("tunings.jsonl")).dump();
  for (const char* key : {"tile", "stages", "split_k", "band", "cluster", "side_by_side",
                          "transposed", "held_pieces", "prefetch", "head_start"})
    CHECK(has(tuned, formatted(R"("{}":)", key)));
  const Finished run = mmagen({"check", "--spec", "-"}, tuned);
  CHECK(run.errors.empty());
  CHECK(run.status == 0);
}

TEST_CASE("released: a null workspace still gives right results") {
  for (const auto& [keys, shape] : std::vector<std::pair<const char*, GemmShape>>{
           {R"("dtypes": {"a": "bf16", "d": "bf16"})", {3, 128, 4096}},
           {R"("dtypes": {"a": "f16"}, "tuning": {"tile": [64, 64, 64], "split_k": 8})",
            {70, 64, 1024}},
           {R"("dtypes": {"a": "bf16"})", {512, 512, 257}},
           {R"("dtypes": {"a": "f16", "b": "mxfp4"})", {5, 256, 2048}}}) {
    for (const char* target : {"sm_90a", "sm_80", "gfx942"}) {
      if (has(keys, "split_k") && !has(target, "90a")) continue;
      INFO(target << " " << keys);
      const Resolution resolution = resolve_one(
          formatted(R"({{"op": "gemm", "target": "{}", "shape": ["dynamic", {}, {}], {}}})", target,
                    shape.n, shape.k, keys));
      ir::Module module = module_for(resolution);
      // The harness passes null to a launcher that asks for no bytes.
      ir::Builder none(
          {.name = "workspace_bytes", .side = ir::Side::host, .result = ir::Scalar::u64});
      none.give(0);
      module.launcher =
          ir::Launcher{present(module.launcher).fields, present(module.launcher).launch,
                       none.finish(), present(module.launcher).others};
      sim::Simulator simulator(module, {.multiprocessors = 16});
      CHECK_NOTHROW(verify_gemm(resolution, module, {shape}, simulator));
    }
  }
}

TEST_CASE("released: every flag is still there, with its choices") {
  for (const json& command : frozen_lines("flags.jsonl")) {
    std::vector<std::string> arguments = command.at("command");
    arguments.emplace_back("--help");
    const std::string help = mmagen(arguments).output;
    for (const auto& [flag, choices] : command.at("flags").items()) {
      INFO(join(arguments, " ") << ": " << flag);
      const auto line = find_match(help, formatted("[ ,]{}([ ,][^\n]*)", flag));
      REQUIRE(line);
      for (const std::string choice : choices)
        CHECK(find_match(present(line).back(), formatted("[{{,]{}[,}}]", choice)));
    }
  }
}

TEST_CASE("released: every JSON reply has its keys, with values of the same types") {
  for (const json& reply : frozen_lines("replies.jsonl")) {
    INFO(reply.at("arguments"));
    const Finished run = mmagen(reply.at("arguments"), reply.at("input").dump());
    CHECK(run.status == reply.at("status"));
    std::vector<std::string> keys;
    add_keys(json::parse(run.output), "", keys);
    for (const std::string key : reply.at("keys")) {
      INFO(key);
      CHECK(contains(keys, key));
    }
  }
}

TEST_CASE("released: the results that bench saved open whole") {
  const Finished run = mmagen({"bench", "--from", "-"}, frozen("bench.json"));
  REQUIRE(run.status == 0);
  for (const json& spec : json::parse(frozen("bench.json"))) {
    for (const json& row : spec.at("rows"))
      CHECK(has(run.output, formatted(">{:.3f}", row.at("ratio").get<double>())));
  }
}

TEST_CASE("released: C code still compiles against the launchers and the library") {
  const ScratchFolder folder;
  std::ignore = folder.write(
      "launchers.h", generate(resolve_all(frozen("launchers.json")), ArtifactKind::decls).content);
  CHECK(run_tool({host_compiler(), "-x", "c", "-Wall", "-Werror", "-fsyntax-only",
                  "-I" + folder.path(""), "-I" + source_path("src/api"),
                  source_path("tests/released/v1/callers.c")})
            .empty());
}

TEST_CASE("released: the examples still compile") {
  const Target& target = *find_target("sm_90a");
  if (!can_compile_for(target)) return;
  const auto with_header = [](const char* example, const char* header, const std::string& text) {
    return replace_all(frozen(example), formatted("#include \"{}\"", header), text);
  };
  const std::string declarations =
      generate(resolve_all(released_specs("specs/linear_bf16.json")), ArtifactKind::decls).content;
  CHECK_NOTHROW(compile_cuda(with_header("linear.cu", "linear_bf16.h", declarations), target, {}));
  const std::string attention = with_header("attention.cu", "attention.hpp",
                                            source_of(released_specs("specs/attention.json")));
  CHECK(has(compile_cuda(attention, *find_target("sm_80"), {}), "mma.sync"));
  CHECK(has(compile_hip(attention, *find_target("gfx942"), 64), "v_mfma"));
}

}  // namespace
}  // namespace mmagen::testing
