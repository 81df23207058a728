// The launcher, interpreted and compiled, gives the same answers.
#include "emit/toy_gemm.hpp"
#include "generate/artifact.hpp"
#include "host_device.hpp"
#include "ir/value.hpp"
#include "runtime/interpreter.hpp"
#include "support/system/files.hpp"
#include "testing.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

using ir::Status;

Resolution gemm() {
  return resolve_one(
      R"({"name":"g","op":"gemm","target":"sm_90a","shape":["dynamic","dynamic","dynamic"],"dtypes":{"a":"bf16","d":"bf16"},"alignment":16,
          "tuning":{"tile":[128,256,64]}})");
}

LauncherArguments valid_with(LauncherArguments changes) {
  changes.merge(LauncherArguments{
      {"m", 1000}, {"n", 1032}, {"k", 520}, {"a", 4096}, {"b", 8192}, {"d", 12288}});
  return changes;
}

std::vector<std::pair<LauncherArguments, Status>> calls_that_launch_nothing() {
  return {{{{"m", 0}, {"a", 0}}, Status::ok},
          {{{"n", 0}}, Status::ok},
          {{{"m", -1}}, Status::wrong_size},
          {{{"k", 1L << 32}}, Status::wrong_size},
          {{{"m", 1 << 30}, {"n", 1 << 30}}, Status::wrong_size},
          {{{"b", 0}}, Status::null_argument},
          {{{"lda", 512}}, Status::short_stride},
          {{{"ldd", -8}}, Status::short_stride},
          {{{"ldb", 1L << 62}}, Status::short_stride},
          {{{"lda", 521}}, Status::unaligned},
          {{{"n", 1031}}, Status::unaligned},
          {{{"d", 12290}}, Status::unaligned}};
}

TEST_CASE("the launcher refuses what the kernel cannot serve") {
  const ir::Module module = module_for(gemm());
  HostDevice device;
  device.kernel = [](int, const auto&) { FAIL("launched"); };
  for (const auto& [changes, status] : calls_that_launch_nothing()) {
    INFO(changes.begin()->first << " = " << changes.begin()->second);
    CHECK(run_launcher(present(module.launcher), valid_with(changes), device) == status);
  }
  const ir::Module fixed = module_for(resolve_one(source_text("specs/linear_bf16.json")));
  CHECK(run_launcher(present(fixed.launcher), valid_with({}), device) == Status::wrong_size);
  device.runs_kernels = false;
  CHECK(run_launcher(present(module.launcher), valid_with({}), device) == Status::wrong_device);
}

TEST_CASE("a launcher may loop and call functions") {
  const ir::Module module = toy_gemm("sm_90a", 1);
  HostDevice device;
  int grid = 0;
  device.kernel = [&](int blocks, const auto&) { grid = blocks; };
  CHECK(run_launcher(present(module.launcher), {{"m", 37}, {"d", 8}}, device) == Status::ok);
  CHECK(grid == 37);
}

TEST_CASE("the batches of D may follow each other or interleave, but not overlap") {
  const ir::Module module = module_for(resolve_one(
      R"({"op":"gemm","target":"sm_80","shape":[4,4,4],"dtypes":{"a":"f16"},"batched":true})"));
  HostDevice device;
  device.kernel = [](int, const auto&) {};
  const auto status = [&](std::int64_t batch, std::int64_t ldd, std::int64_t stride) {
    return run_launcher(
        present(module.launcher),
        valid_with(
            {{"m", 4}, {"n", 4}, {"k", 4}, {"batch", batch}, {"ldd", ldd}, {"stride_d", stride}}),
        device);
  };
  CHECK(status(1 << 25, 4, 16) == Status::ok);
  CHECK(status(2, 8, 4) == Status::ok);
  CHECK(status(3, 8, 4) == Status::short_stride);
  CHECK(status(2, 4, 15) == Status::short_stride);
  CHECK(status(2, 4, 0) == Status::short_stride);
}

TEST_CASE("an input may be D only where its elements lie as their results do, as the header says") {
  HostDevice device;
  device.kernel = [](int, const auto&) {};
  for (
      const auto& [keys, formula, c_may, x_may, notes] :
      {std::tuple{"", R"("formula":"acc + x")", true, true, std::vector<std::string>{"m x k,"}},
       {"",
        R"("pairs":"interleaved","formula":"gate * up + x")",
        false,
        true,
        {"m x n, f32, row-major; it cannot be d", "m x n / 2, f32, row-major; it may be d"}},
       {R"("grouped":"rows","gather":true,"scatter":true,"scale":{"a":{"format":"f32","block":"row"}},)",
        R"("formula":"acc + x")",
        false,
        false,
        {"a_row_count x k,", "a_row_count x 1,", "d_row_count x n,", "m x n, f32"}}}) {
    INFO(keys << formula);
    const Resolution resolution = resolve_one(formatted(
        R"({{"op":"gemm","target":"sm_80","shape":[8,8,8],"dtypes":{{"a":"f16"}},{}
            "epilogue":{{"beta":true,"inputs":{{"x":{{"per":"element"}}}},{}}}}})",
        keys, formula));
    const ir::Module module = module_for(resolution);
    const auto status = [&](const char* input, double beta) {
      LauncherArguments arguments = valid_with(
          {{"m", 8}, {"n", 8}, {"k", 8}, {"beta", ir::bits_of_real(ir::Scalar::f32, beta)}});
      for (const char* name : {"c", "x", "scale_a", "group_ends", "a_rows", "d_rows"})
        arguments[name] = 256;
      for (const char* name : {"groups", "a_row_count", "d_row_count"}) arguments[name] = 8;
      arguments[input] = arguments["d"];
      return run_launcher(present(module.launcher), arguments, device);
    };
    CHECK(status("c", 0) == Status::ok);
    CHECK(status("c", 1) == (c_may ? Status::ok : Status::short_stride));
    CHECK(status("x", 1) == (x_may ? Status::ok : Status::short_stride));
    const std::string header = generate({resolution}, ArtifactKind::decls).content;
    CHECK(has(header, "may be d") == x_may);
    CHECK(has(header, "cannot be d") == !c_may);
    for (const std::string& note : notes) CHECK(has(header, note));
  }
}

TEST_CASE("the grid has a cluster for each tile, up to what the device holds") {
  const ir::Module module = module_for(gemm());
  HostDevice device;
  std::vector<int> grids;
  device.kernel = [&](int blocks, const auto&) { grids.push_back(blocks); };
  for (const std::int64_t m : {1, 257, 100000})
    run_launcher(present(module.launcher), valid_with({{"m", m}}), device);
  CHECK(grids == std::vector{2 * 5, 2 * 2 * 5, 114});
}

TEST_CASE("the map of D ends at its last whole 16 bytes") {
  HostDevice device;
  TensorMap d_map;
  device.kernel = [&](int, const std::vector<Argument>& arguments) {
    d_map = std::get<TensorMap>(arguments.at(2));
  };
  run_launcher(present(module_for(gemm()).launcher), valid_with({{"n", 105}, {"ldd", 112}}),
               device);
  CHECK(d_map.cols == 104);
  CHECK(d_map.stride == 112);
}

TEST_CASE("a C program links the printed launcher and gets the same statuses") {
  const Target& target = *find_target("sm_90a");
  if (!can_compile_for(target)) return;
  std::string program =
      "#include <stdio.h>\n#include \"g.h\"\nint main(void) {\n  printf(\"%s \", g_error(g(NULL, "
      "NULL)));\n";
  std::string expected = formatted("{} ", explanation(Status::null_argument));
  for (const auto& [changes, status] : calls_that_launch_nothing()) {
    program += "  { g_args args = {0};";
    for (const auto& [field, value] : valid_with(changes)) {
      program += formatted(" args.{} = {}{};", field,
                           is_one_of<std::string>(field, {"a", "b", "d"}) ? "(void*)" : "", value);
    }
    program += " printf(\"%d\", g(&args, NULL) + (int)g_workspace_bytes(&args)); }\n";
    expected += std::to_string(static_cast<int>(status));
  }
  const ScratchFolder folder;
  std::ignore = folder.write("g.h", generate({gemm()}, ArtifactKind::decls).content);
  // -arch=sm_90a also compiles a plain compute_90 pass, which gets the stand-in kernel.
  run_tool({find_cuda_tool("nvcc", target, {}), "-arch=sm_90a", "--Werror=all-warnings",
            "-Xcompiler=-Wall,-Wextra,-Werror",
            folder.write("g.cu", generate({gemm()}, ArtifactKind::cuda).content),
            folder.write("main.c", program + "}\n"), "-o", folder.path("main")});
  CHECK(run_tool({folder.path("main")}) == expected);
}

TEST_CASE("the example program builds") {
  const Target& target = *find_target("sm_90a");
  if (!can_compile_for(target)) return;
  const ScratchFolder folder;
  std::ignore = folder.write(
      "linear_bf16.h",
      generate(resolve_all(source_text("specs/linear_bf16.json")), ArtifactKind::decls).content);
  CHECK(run_tool({find_cuda_tool("nvcc", target, {}), "-c", "-I" + folder.path(""),
                  source_path("examples/linear.cu"), "-o", folder.path("linear.o")})
            .empty());
}

}  // namespace
}  // namespace mmagen::testing
