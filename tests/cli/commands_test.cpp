// The program, as scripts see it.
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "support/system/files.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using nlohmann::json;

std::string spec_path(std::string_view name) {
  return source_path(formatted("specs/{}.json", name));
}
constexpr const char* refused = R"({"target":"sm_90","shape":[64,8,16],"dtypes":{"a":"f16"}})";

/// With an environment variable set, such as one that hides the tools or the GPU.
Finished mmagen_with(const std::string& setting, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"/usr/bin/env", setting, program_path()});
  return run_program(arguments);
}

TEST_CASE("check replies with an object for each spec and target") {
  const Finished run = mmagen(
      {"check", "--spec", "-", "--format", "json"},
      R"([{"name":"x","target":["sm_90a","sm_90"],"shape":[64,8,16],"dtypes":{"a":"f16"}},{"shap":1}])");
  CHECK(run.status == 1);
  CHECK(run.errors.empty());
  const json replies = json::parse(run.output);
  REQUIRE(replies.size() == 3);
  CHECK(replies[0]["instructions"] ==
        json::array({"wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16"}));
  CHECK(replies[0]["min_ptx"] == "8.0");
  CHECK(replies[0]["emulated"] == false);
  CHECK(replies[1]["ok"] == false);
  CHECK(replies[1]["field"] == "target");
  CHECK(replies[1]["nearest"] == replies[0]["spec"]);
  CHECK(replies[2]["index"] == 1);
  CHECK(replies[2]["code"] == "unknown_key");
}

TEST_CASE("a file that cannot be read gives one object whose target is null") {
  for (const auto& [path, code] : {std::pair{"-", "syntax"},
                                   {"/no/such/file", "unreadable"},
                                   {"/", "unreadable"},
                                   {"/dev/zero", "too_large"}}) {
    const Finished run = mmagen({"check", "--spec", path, "--format", "json"}, "{\"\xff");
    CHECK(run.status == 1);
    const json replies = json::parse(run.output);
    REQUIRE(replies.size() == 1);
    CHECK(replies[0]["target"].is_null());
    CHECK(replies[0]["code"] == code);
  }
}

TEST_CASE("wrong usage is status 2") {
  const std::string mma = spec_path("mma_f16");
  const std::vector<std::vector<std::string>> lines{
      {},
      {"--nonsense"},
      {"--spec", mma, "--emit", "hsaco"},
      {"--spec", mma, "--emit", "decls"},
      {"--spec", mma, "--via", "source"},
      {"--spec", mma, "--emit", "ptx", "--target", "sm_80,sm_90"},
      {"--spec", mma, "-o", "out.txt"},
      {"--spec", mma, "--name", "other"},
      {"--spec", mma, "-o", mma, "--emit", "cuda"},
      {"bench", "--spec", mma},
      {"matrix", "--target", "sm_70", "--shard", "0/2"},
      {"verify", "--on", "gpu", "--spec", spec_path("gemm_bf16"), "--shape", "12"}};
  for (const auto& arguments : lines) {
    INFO(join(arguments, " "));
    const Finished run = mmagen(arguments);
    CHECK(run.status == 2);
    CHECK(run.output.empty());
  }
}

TEST_CASE("every failure is JSON when JSON is asked for") {
  const auto code = [](const std::vector<std::string>& arguments) -> json {
    return json::parse(mmagen(arguments, refused).output)[0]["code"];
  };
  CHECK(code({"list", "--family", "none", "--format", "json"}) == "usage");
  CHECK(code({"layout", "--spec", "-", "--format=json"}) == "wrong_target");
}

TEST_CASE("a name leaves out other specs, even broken ones") {
  const std::string specs =
      formatted(R"([{},{{"name":"broken"}}])", source_text("specs/mma_f16.json"));
  CHECK(mmagen({"check", "--spec", "-", "--name", "mma_f16"}, specs).status == 0);
  CHECK(mmagen({"check", "--spec", "-", "--name", "broken"}, specs).status == 1);
}

TEST_CASE("an output that is a link stays one") {
  const ScratchFolder folder;
  std::filesystem::create_symlink("real.cuh", folder.path("link.cuh"));
  for (const char* name : {"mma_f16", "wgmma_bf16"}) {
    REQUIRE(mmagen({"--spec", spec_path(name), "-o", folder.path("link.cuh")}).status == 0);
    CHECK(has(folder.read("real.cuh"), name));
  }
}

TEST_CASE("the extension of the output stands for --format") {
  const ScratchFolder folder;
  const std::string mma = spec_path("mma_f16");
  using Words = std::vector<std::string>;
  for (const auto& [command, file, format] :
       {std::tuple{Words{"check", "--spec", mma}, "x.json", "json"},
        {Words{"check", "--spec", mma}, "x.svg", "text"},
        {Words{"list", "--target", "sm_70"}, "X.CSV", "csv"},
        {Words{"list", "--target", "sm_70"}, "x.md", "markdown"},
        {Words{"layout", "--spec", mma}, "x.svg", "svg"},
        {Words{"manual"}, "x.fish", "fish"}}) {
    const auto run = [&command = command](const std::string& flag, const std::string& value) {
      Words words = command;
      words.insert(words.end(), {flag, value});
      return mmagen(words);
    };
    INFO(file);
    REQUIRE(run("-o", folder.path(file)).status == 0);
    CHECK(folder.read(file) == run("--format", format).output);
  }
}

TEST_CASE("a spec's stubs get one warning") {
  const std::string spec =
      R"({"name":"x","unsupported":"stub","shape":[16,8,16],"dtypes":{"a":"bf16"}})";
  CHECK(mmagen({"--spec", "-", "--target", "70,75,80"}, spec).errors ==
        "mmagen: warning: x is a stub on sm_70, sm_75: mmagen check says why\n");
  CHECK(has(mmagen({"--spec", "-", "--target", "75,80"}, spec).errors, "sm_80 has it"));
}

TEST_CASE("a tile that a target lacks is not blamed on a wave that nobody chose") {
  for (const char* type : {"tf32", "f64"}) {
    const Finished run =
        mmagen({"check", "--spec", "-", "--target", "gfx1100,gfx1201", "--format", "json"},
               formatted(R"({{"op":"tile","shape":[16,16,8],"dtypes":{{"a":"{}"}}}})", type));
    const json replies = json::parse(run.output);
    REQUIRE(replies.size() == 2);
    for (const json& reply : replies) CHECK(reply["field"] == "target");
  }
}

TEST_CASE("the extension of the output says what to write") {
  const ScratchFolder folder;
  for (const auto& [file, words] : {std::pair{"a b.cu", "__global__"},
                                    {"x.h", "extern \"C\" {"},
                                    {"x.ll", "define ptx_kernel"},
                                    {"x.ptx", ".target sm_90a"}}) {
    REQUIRE(mmagen({"--spec", spec_path("gemm_bf16"), "-o", folder.path(file), "--depfile",
                    folder.path("deps")})
                .status == 0);
    CHECK(has(folder.read(file), words));
    CHECK(has(folder.read("deps"), replace_all(file, " ", "\\ ") + ": "));
  }
}

TEST_CASE("an output that would not change keeps its time stamp") {
  const ScratchFolder folder;
  const std::vector<std::string> arguments{"--spec", spec_path("mma_f16"), "-o",
                                           folder.path("x.cuh")};
  REQUIRE(mmagen(arguments).status == 0);
  const auto long_ago = std::filesystem::last_write_time(arguments.back()) - std::chrono::hours(1);
  std::filesystem::last_write_time(arguments.back(), long_ago);
  REQUIRE(mmagen(arguments).status == 0);
  CHECK((std::filesystem::last_write_time(arguments.back()) == long_ago));
}

TEST_CASE("without a GPU, verify and bench are status 3") {
  for (std::vector<std::string> arguments :
       {std::vector<std::string>{"verify", "--on", "gpu"}, {"bench"}}) {
    arguments.insert(arguments.end(), {"--spec", spec_path("gemm_bf16")});
    const Finished run = mmagen_with("CUDA_VISIBLE_DEVICES=-1", arguments);
    CHECK(run.status == 3);
    CHECK(has(run.errors, "NVIDIA"));
  }
}

TEST_CASE("list gives the same rows in every format") {
  const auto list = [](const char* format) {
    return mmagen({"list", "--target", "sm_75", "--family", "mma", "--format", format}).output;
  };
  const json rows = json::parse(list("json"));
  REQUIRE(rows.size() ==
          31);  // 12 of m8n8k4, 2 of m16n8k8, 8 each of 8-bit and 4-bit, and 1 of b1.
  CHECK(rows[0]["id"] == "sm_75/mma_m8n8k4_f16_f32_4b");
  for (const auto& [format, head] : {std::pair{"table", 1}, {"csv", 1}, {"markdown", 2}})
    CHECK(std::ranges::count(list(format), '\n') == 31 + head);
  CHECK(list("github") == "{\"include\":[{\"target\":\"sm_75\",\"family\":\"mma\"}]}\n");
}

TEST_CASE("the shards of matrix cover each row once") {
  if (!can_compile_for(*find_target("sm_75"))) return;
  const ScratchFolder folder;
  std::multiset<std::string> cases;
  for (const char* shard : {"1/3", "2/3", "3/3"}) {
    CHECK(mmagen({"matrix", "--target", "sm_75", "--family", "mma", "--shard", shard, "--junit",
                  folder.path("junit.xml")})
              .status == 0);
    for (const std::string& line : split(folder.read("junit.xml"), "\n")) {
      if (line.starts_with("<testcase")) cases.insert(line);
    }
  }
  CHECK(cases.size() == 31);
  CHECK(std::set(cases.begin(), cases.end()).size() == 31);
}

TEST_CASE("matrix fails on a spec that a target cannot serve, and on a missing tool") {
  const Finished impossible = mmagen({"matrix", "--spec", "-"}, refused);
  CHECK(impossible.status == 1);
  CHECK(has(impossible.output, "sm_90a has it"));
  const Finished no_tools =
      mmagen_with("MMAGEN_TOOL_PATH=/no/such/folder", {"matrix", "--spec", spec_path("mma_f16")});
  CHECK(no_tools.status == 3);
  CHECK(has(no_tools.output, "0 passed, 0 failed, 1 skipped"));
}

TEST_CASE("check says what no independent source confirms") {
  const auto reply = [](int n) {
    const std::string spec = formatted(
        R"({{"target":"sm_100a","shape":[128,{},16],"dtypes":{{"a":"f16"}},"a_from":"tensor"}})",
        n);
    return mmagen({"check", "--spec", "-", "--format", "json"}, spec).output;
  };
  CHECK(has(reply(8), R"("unconfirmed": ")"));
  CHECK(has(reply(16), R"("ok": true)"));
  CHECK_FALSE(has(reply(16), "unconfirmed"));
}

}  // namespace
}  // namespace mmagen::testing
