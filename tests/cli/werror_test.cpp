// With --werror, whatever would be a warning fails the run, and nothing is written.
#include <filesystem>

#include "testing.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

constexpr std::string_view plain =
    R"({"target": "sm_90", "shape": [16, 8, 16], "dtypes": {"a": "f16"}})";

void check_is_an_error(std::string_view spec, std::string_view kind, std::string_view warning,
                       const ScratchFolder& folder = ScratchFolder()) {
  std::ignore = folder.write("spec.json", spec);
  std::ignore = folder.write("out", "precious");
  const std::string command =
      formatted(R"(PATH=$PWD:$PATH "$0" --spec spec.json --emit {} -o out --depfile rule)", kind);
  const Finished strict = shell(folder, command + " --werror");
  INFO(spec << "\n" << strict.errors);
  CHECK(strict.status == 1);
  CHECK(find_match(strict.errors, formatted("warning: [^\n]*{}.*nothing was written", warning)));
  CHECK(folder.read("out") == "precious");
  CHECK_FALSE(std::filesystem::exists(folder.path("rule")));
  CHECK(shell(folder, command).status == 0);
  CHECK(folder.read("out") != "precious");
}

TEST_CASE("werror: spills, a stub and an unknown hint are errors") {
  check_is_an_error(
      R"({"op": "tile", "target": "gfx1100", "shape": [64, 96, 32], "dtypes": {"a": "f16"}})",
      "hsaco", " [1-9][0-9]* bytes spilled");
  check_is_an_error(R"({"target": ["sm_75", "sm_80"], "shape": [16, 8, 16], "dtypes": {"a": "bf16"},
                        "unsupported": "stub"})",
                    "cuda", "is a stub");
  check_is_an_error(R"({"op": "gemm", "target": "sm_80", "shape": [64, 64, 64],
                        "dtypes": {"a": "f16"}, "tuning": {"plan": {"no_such_hint": 1}}})",
                    "decls", "no such hint");
}

TEST_CASE("werror: serialised wgmma and a broken tool are errors") {
  const Target& target = *find_target("sm_90");
  if (!can_compile_for(target)) return;
  const std::string serialises = formatted(
      R"('{}' "$@"; echo "ptxas info : (C7510) wgmma are serialized in the function 'k'")",
      find_cuda_tool("ptxas", target, {}));
  for (const auto& [script, warning] :
       {std::pair{serialises, "wgmma serialised"}, {"exit 1", "ptxas failed"}}) {
    const ScratchFolder folder;
    std::filesystem::permissions(folder.write("ptxas", formatted("#!/bin/sh\n{}\n", script)),
                                 std::filesystem::perms::owner_all);
    check_is_an_error(plain, "fatbin", warning, folder);
  }
}

TEST_CASE("werror: without a warning the output is the same") {
  if (!can_compile_for(*find_target("sm_90"))) return;
  const Finished strict =
      mmagen({"--spec", "-", "--emit", "cubin", "--werror"}, std::string(plain));
  CHECK(strict.status == 0);
  CHECK((strict.output == mmagen({"--spec", "-", "--emit", "cubin"}, std::string(plain)).output));
}

}  // namespace
}  // namespace mmagen::testing
