// A tool that exits with 0 and leaves half a file, as ptxas does on a full disk.
#include <filesystem>

#include "generate/artifact.hpp"
#include "testing.hpp"
#include "toolchain/external.hpp"
#include "toolchain/tool_output.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

const Target& nvidia() { return *find_target("sm_80"); }
const Target& amd() { return *find_target("gfx942"); }

bool have_tools() { return can_compile_for(nvidia()) && can_compile_for(amd()); }

void check_cuts(const std::string& whole, std::size_t needed,
                const std::function<bool(std::string_view)>& is_whole) {
  CHECK(is_whole(whole));
  std::size_t believed = 0;
  for (std::size_t size = 0; size < needed; ++size) {
    if (is_whole(std::string_view(whole).substr(0, size))) ++believed;
  }
  CHECK(believed == 0);
  CHECK_FALSE(is_whole(std::string(whole.size(), '\0')));
  CHECK_FALSE(is_whole(std::string(whole.size(), '\n')));
}

TEST_CASE("tool output: no file of a real tool counts as whole once it is cut, at any byte") {
  if (!have_tools()) return;
  const std::string source = R"(
    extern "C" __attribute__((global)) void first(int* p) { *p = 1; }
    extern "C" __attribute__((global)) void second(int* p) { *p = 2; })";
  const KernelNames kernels{"first", "second"};
  const std::string ptx = compile_cuda(source, nvidia(), {}, kernels);
  check_cuts(ptx, ptx.rfind('}'), [&](auto text) { return is_whole_ptx(text, kernels); });

  const std::string cubin = assemble_ptx(ptx, nvidia(), {}).binary;
  const auto is_cubin = [&](std::string_view bytes) {
    return is_whole_elf(bytes, Vendor::nvidia, kernels);
  };
  check_cuts(cubin, cubin.size(), is_cubin);
  CHECK_FALSE(is_cubin(cubin.substr(0, cubin.size() - 256) + std::string(256, '\0')));
  CHECK_FALSE(is_whole_elf(cubin, Vendor::nvidia, {"third"}));

  const std::string fatbin = make_fatbin({{&nvidia(), cubin, ptx}});
  check_cuts(fatbin, fatbin.size(), [](auto bytes) { return is_whole_fatbin(bytes, 2); });
  CHECK_FALSE(is_whole_fatbin(fatbin, 3));

  const std::string assembly = compile_hip(source, amd(), 64);
  check_cuts(assembly, assembly.rfind("metadata"), is_whole_amdgcn);
  const std::string object = assemble_amdgcn(assembly, amd(), 64);
  check_cuts(object, object.size(), [](auto bytes) { return is_whole_elf(bytes, Vendor::amd); });
  CHECK_FALSE(is_cubin(object));
}

/// Runs mmagen with a `tool` that is `script`, in which "$real" is the true one.
void check_old_file_stays(const std::string& tool, std::string_view script,
                          std::string_view arguments) {
  const std::string real =
      tool == "clang" ? find_llvm_tool(tool) : find_cuda_tool(tool, nvidia(), {});
  const ScratchFolder folder;
  const std::string stand_in = folder.write(
      std::filesystem::path(real).filename().string(),
      formatted("#!/bin/bash\nreal='{}'\n[ $1 = --version ] && exec \"$real\" $1\n{}\n", real,
                script));
  std::filesystem::permissions(stand_in, std::filesystem::perms::owner_all);
  std::ignore = folder.write("mma.json", R"({"shape": [16, 16, 16], "dtypes": {"a": "f16"}})");
  std::ignore = folder.write("gemm.json", R"({"op": "gemm", "shape": [32, 32, 64],
    "dtypes": {"a": "f16"}, "alignment": 16, "tuning": {"tile": [32, 32, 32]}})");
  std::ignore = folder.write("old", "precious");
  const Finished finished =
      shell(folder, formatted(R"(PATH=$PWD:$PATH "$0" {} -o old)", arguments));
  INFO(tool << ": " << script << "\n" << arguments << "\n" << finished.errors);
  CHECK(finished.status == 3);
  CHECK(has(finished.errors, "cut short or damaged; check that TMPDIR has room"));
  CHECK(folder.read("old") == "precious");
}

TEST_CASE("tool output: half a file or junk from any tool leaves the old output, in every format") {
  if (!have_tools()) return;
  constexpr std::string_view half =
      R"("$real" "$@" && truncate -s $(($(stat -c %s output) / 2)) output)";
  constexpr std::string_view junk = "echo Segmentation fault >output";
  for (const std::string_view script : {half, junk}) {
    for (const char* kind : {"cubin", "fatbin", "embedded"})
      check_old_file_stays("ptxas", script,
                           formatted("--spec gemm.json --target sm_80 --emit {}", kind));
    check_old_file_stays("fatbinary", script, "--spec mma.json --target sm_80 --emit fatbin");
    check_old_file_stays("nvcc", script, "--spec mma.json --target sm_80 --via source --emit ptx");
    check_old_file_stays("clang", script,
                         "--spec mma.json --target gfx942 --via source --emit amdgcn");
    check_old_file_stays("clang", formatted(R"([ $1 = -c ] || exec "$real" "$@"; {})", script),
                         "--spec mma.json --target gfx942 --via source --emit hsaco");
  }
}

// Its writes fail beyond the limit, as they do on a full disk.
TEST_CASE("tool output: a ptxas whose disk fills leaves the old output") {
  if (!have_tools()) return;
  check_old_file_stays("ptxas", R"(trap '' XFSZ; ulimit -f 2; "$real" "$@" 2>&- || true)",
                       "--spec mma.json --target sm_80 --emit cubin");
}

}  // namespace
}  // namespace mmagen::testing
