// One source for several targets.
#include "emit/cpp/source.hpp"
#include "emit/toy_gemm.hpp"
#include "generate/compile.hpp"
#include "support/system/files.hpp"
#include "testing.hpp"
#include "toolchain/external.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

std::vector<cpp::SpecModules> toys() {
  return {{{toy_gemm("sm_75", 1075), toy_gemm("gfx942", 1942), toy_gemm("sm_90a", 1090),
            toy_gemm("sm_80", 1080, 120 * 1024), toy_gemm("gfx1100", 2100)}}};
}

TEST_CASE("each device pass gets the best target that it can run") {
  if (!can_compile_for(*find_target("sm_90a")) || !can_compile_for(*find_target("gfx942"))) return;
  const std::string source = cpp::source_file(toys());
  // sm_86 lacks the shared memory that this sm_80 module needs.
  for (const auto& [pass, mark] : {std::pair{"sm_90a", 1090},
                                   {"sm_90", 1080},
                                   {"sm_86", 1075},
                                   {"gfx942", 1942},
                                   {"gfx1100", 2100},
                                   {"gfx90a", 0}}) {
    const Target& target = *find_target(pass);
    const std::string code = target.vendor() == Vendor::amd
                                 ? compile_hip(source, target, target.waves.front())
                                 : compile_cuda(source, target, {});
    for (const int each : {1075, 1080, 1090, 1942, 2100}) {
      INFO(pass << ", " << each);
      CHECK((has(code, formatted(", {};", each)) || has(code, formatted(" {:#x}\n", each))) ==
            (each == mark));
    }
  }
}

TEST_CASE("a file has only the parts of the prelude that it uses") {
  const std::string source = cpp::source_file(toys());
  CHECK(has(source, "T times(T a, T b)"));
  CHECK(has(source, "#define MMAGEN_ANYWHERE"));
  CHECK(!has(source, "struct pointer"));
  CHECK(!has(source, "provides"));
  CHECK(!has(source, "MMAGEN_PRELUDE_INTEGERS"));
}

TEST_CASE("two different definitions of one name are a bug") {
  ir::Module module = toy_gemm("sm_80", 1);
  module.kernels.push_back(toy_gemm("sm_80", 1).kernels.back());
  CHECK_NOTHROW(ir::verify(module));
  module.kernels.push_back(toy_gemm("sm_80", 2).kernels.back());
  CHECK(has(failure_of([&] { ir::verify(module); }).second, "two different definitions of mark"));
}

TEST_CASE("a module of several kernels compiles from source for both vendors") {
  for (const char* target : {"sm_80", "gfx1201"}) {
    if (!can_compile_for(*find_target(target))) continue;
    std::vector<std::string> kernels =
        texts(compile({toy_gemm(target, 1)}, {Route::source}).reports, &KernelReport::kernel);
    std::ranges::sort(kernels);
    CHECK(kernels == std::vector<std::string>{"toy_kernel", "toy_pack_kernel"});
  }
}

TEST_CASE("the flags at the head of a source build it, and sizes are the largest of its targets") {
  const Target& target = *find_target("sm_90a");
  if (!can_compile_for(target)) return;
  const ScratchFolder folder;
  const std::string source = cpp::source_file(toys());
  CHECK(has(source, "hipcc -std=c++17 -x hip --offload-arch=gfx942 --offload-arch=gfx1100\n"));
  std::ignore = folder.write("toy.h", cpp::decls_file(toys()));
  CHECK(
      has(folder.read("toy.h"),
          "/* Stamps the packed data. */\nint toy_pack(void* packed, int unused, void* stream);"));
  std::vector<std::string> command =
      split(present(find_match(source, "Compile with: (nvcc[^\n]*)"))[1], " ");
  command.front() = find_cuda_tool("nvcc", target, {});
  command.insert(command.end(),
                 {"--Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror", "-o",
                  folder.path("main"), folder.write("toy.cu", source), folder.write("main.c", R"(
    #include <stdio.h>
    #include "toy.h"
    int main(void) {
      toy_args args = {10, &args, 1};
      printf("%zu %zu %d %d", toy_workspace_bytes(&args), toy_packed_bytes(2000), toy(&args, NULL),
             toy_pack(&args, 0, NULL));
    })")});
  run_tool(command);
  CHECK(run_tool({"/usr/bin/env", "CUDA_VISIBLE_DEVICES=-1", folder.path("main")}) ==
        formatted("10900 925 {0} {0}", static_cast<int>(ir::Status::wrong_device)));
}

}  // namespace
}  // namespace mmagen::testing
