// Real specs' source under each toolkit and flag that the manual names, with warnings as errors.
#include "emit/compilers.hpp"
#include "emit/cpp/embedded.hpp"
#include "emit/cpp/source.hpp"
#include "generate/artifact.hpp"
#include "harness/data/random.hpp"
#include "harness/verify/gemm_draw.hpp"

namespace mmagen::testing {
namespace {

using Resolutions = std::vector<Resolution>;

std::string source_for(const Resolutions& resolutions) {
  return generate(resolutions, ArtifactKind::cuda).content;
}

Resolutions drawn_gemms(const Target& target, std::size_t first, std::size_t count) {
  Resolutions gemms;
  for (std::size_t i = first; i < first + count; ++i) gemms.push_back(draw_gemm(i, {&target}));
  return gemms;
}

/// Instructions and tiles, with the kernels that call all their functions.
std::string drawn_headers(const Target& target, Random& random) {
  std::vector<Entry> entries = listed(target, /*variations=*/true);
  std::erase_if(entries, [&](const Entry& each) { return each.form.wave != target.waves.front(); });
  std::vector<cpp::SpecModules> specs;
  for (const Entry& entry : random.sample(entries, 12)) {
    Resolution row = resolve(entry);
    if (target.vendor() == Vendor::nvidia && row.instruction().min_ptx > Version{8, 8}) continue;
    row.spec.name = formatted("mma_{}", specs.size());
    specs.push_back({{module_for(row)}});
  }
  while (specs.size() < 14) {
    const auto order = [&] { return random.any_of(all_values<Order>()); };
    const Resolution tile = resolve_one(formatted(
        R"({{"name":"tile_{}","op":"tile","target":"{}","shape":[{},16,{}],"dtypes":{{"a":"{}"}},
             "layout":{{"a":"{}","b":"{}","d":"{}"}},"staging":{{}}}})",
        specs.size(), target, random.any_of<int>({16, 32}), random.any_of<int>({16, 32, 64}),
        random.any_of<std::string>({"f16", "bf16", "tf32", "s8", "s4", "e4m3", "f64"}), order(),
        order(), order()));
    if (tile.impossible() == nullptr) specs.push_back({{module_for(tile)}, true, true});
  }
  return cpp::source_file(specs, /*with_probes=*/true);
}

/// Host code as C, around images that are not real.
std::string embedded_for(const Resolutions& gemms) {
  std::vector<cpp::SpecModules> specs;
  for (const Resolution& gemm : gemms) specs.push_back({{module_for(gemm)}});
  std::map<const ir::Module*, cpp::Images> images;
  for (const cpp::SpecModules& spec : specs) images[&spec.modules.front()] = {"binary", ""};
  return cpp::embedded_file(specs, images);
}

/// What the front end of the target's compiler says. For nvcc, `last_step` is -c or --ptx.
std::string warnings_for(const Target& target, const std::string& source, const char* last_step) {
  if (target.vendor() == Vendor::amd) return hip_says(source, target.name);
  return nvcc_says(find_cuda_tool("nvcc", target, {8, 8}),
                   {formatted("-gencode=arch=compute_{0},code=compute_{0}", target.name.substr(3)),
                    "--fdevice-syntax-only", last_step},
                   source);
}

TEST_CASE("no drawn GEMM or header gives a warning") {
  Random random(15);
  std::size_t first = 0;
  for (const char* name : {"sm_75", "sm_89", "sm_90a", "sm_120a", "gfx90a", "gfx942", "gfx950",
                           "gfx1100", "gfx1201", "gfx1250"}) {
    const Target& target = *find_target(name);
    first += 100;
    if (!can_compile_for(target, {8, 8})) continue;
    INFO(name);
    Resolutions gemms = drawn_gemms(target, first, 8);
    if (target.name == "sm_90a")
      gemms.push_back(resolve_all(source_text("specs/quantised/awq.json")).front());
    check_silent(warnings_for(target, source_for(gemms), "-c"));
    check_silent(
        compiler_says({host_compiler(), "-xc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-c"},
                      embedded_for(gemms), "c"));
    // Only a device pass has the headers' kernels.
    check_silent(warnings_for(target, drawn_headers(target, random), "--ptx"));
  }
}

TEST_CASE("hipcc builds drawn GEMMs, host code included, without warnings") {
  if (!have_tool(find_hipcc)) return;
  const std::string with_exp2_and_bf16 = R"({"name":"g","op":"gemm","target":["gfx90a","gfx1100"],
      "shape":[64,64,64],"dtypes":{"a":"bf16","d":"bf16"},"epilogue":{"bias":true,"activation":"silu"}})";
  for (const char* gpu : {"gfx90a", "gfx1100"}) {
    const std::string source =
        source_of(with_exp2_and_bf16) + source_for(drawn_gemms(*find_target(gpu), 0, 3));
    check_silent(hipcc_says(source, gpu));
  }
}

TEST_CASE("hipcc's older LLVM keeps a buffer's descriptor in scalar registers") {
  if (!have_tool(find_hipcc)) return;
  const ScratchFolder folder;
  std::ignore = folder.write("g.json", R"({"name":"g","op":"gemm","target":"gfx90a",
      "shape":["dynamic","dynamic","dynamic"],"dtypes":{"a":"f16"},"tuning":{"tile":[64,64,64],"split_k":2}})");
  const Finished run = shell(folder, R"("$0" --spec g.json -o g.hip
      hipcc -std=c++17 -O2 --offload-arch=gfx90a --cuda-device-only -S g.hip -o -)");
  INFO(run.errors);
  CHECK(has(run.output, "buffer_load_dwordx4"));
  // Else each load is in a loop that compares the lanes' descriptors.
  CHECK_FALSE(has(run.output, "v_cmp_eq_u64"));
}

TEST_CASE("hipcc links a program with a GEMM, from its source and from its embedded form") {
  if (!have_tool(find_hipcc)) return;
  const ScratchFolder folder;
  std::ignore = folder.write("g.json", R"({"name":"g","op":"gemm","target":"gfx90a",
      "shape":["dynamic",64,64],"dtypes":{"a":"f16","d":"f16"}})");
  std::ignore = folder.write("main.cpp", R"(#include <cstdio>
    #include "g.h"
    alignas(256) char memory[256];
    int main() {
      g_args args = {};
      args.m = args.n = args.k = 64;
      args.a = args.b = args.d = args.workspace = memory;
      std::printf("%d ", g(&args, nullptr));
    })");
  const Finished run = shell(folder, R"(
    for file in g.h g.hip g.c; do "$0" --spec g.json -o $file; done
    mv g.c embedded.cpp
    hipcc() { command hipcc -std=c++17 -Wall -Wextra -Werror -O1 --offload-arch=gfx90a "$@"; }
    hipcc -c main.cpp
    for file in g.hip embedded.cpp; do
      hipcc -c $file -o g.o
      hipcc main.o g.o -ldl -pthread -o main
      HIP_VISIBLE_DEVICES=-1 ./main
    done)");
  INFO(run.errors);
  CHECK(run.output == formatted("{0} {0} ", static_cast<int>(ir::Status::wrong_device)));
}

/// One kernel, which hands registers from its producer to its consumers.
constexpr std::string_view hopper_gemm = R"({"name":"g","op":"gemm","target":"sm_90a",
    "shape":["dynamic",4096,4096],"dtypes":{"a":"bf16","d":"bf16"},"alignment":16,
    "tuning":{"tile":[128,256,64]}})";

TEST_CASE("the least CUDA that the manual names builds and links GEMMs and headers") {
  if (!have_tool(find_oldest_nvcc)) return;
  const std::string source = source_of(formatted(R"([{},
      {{"name":"h","op":"gemm","target":"sm_80","shape":[64,64,64],"dtypes":{{"a":"f16"}},"alignment":16}},
      {{"name":"t","op":"tile","target":"sm_80","shape":[16,16,16],"dtypes":{{"a":"bf16"}},"staging":{{}}}},
      {{"name":"wg","target":"sm_90a","shape":[64,8,16],"dtypes":{{"a":"bf16"}}}}])",
                                                 hopper_gemm));
  check_silent(nvcc_says(find_oldest_nvcc(), {"-gencode=arch=compute_90a,code=sm_90a"},
                         source + "int main() { return g(nullptr, nullptr); }"));
}

TEST_CASE("Hopper's source as relocatable code points to the embedded form") {
  const Target& target = *find_target("sm_90a");
  if (!can_compile_for(target)) return;
  const auto says = [&](const std::string& json) {
    return compiler_says({find_cuda_tool("nvcc", target, {}), "-std=c++17", "-rdc=true", "-cubin",
                          "-arch=sm_90a", "-Xptxas=-v"},
                         source_of(json), "cu");
  };
  const std::string large = says(std::string(hopper_gemm));
  check_says(large, "--emit embedded");
  CHECK_FALSE(large.ends_with("failed"));
  const std::string small = says(replace_all(std::string(hopper_gemm), "128,256", "64,64"));
  check_says(small, "--emit embedded");
}

TEST_CASE("nvcc does not serialise a main loop with several wgmma groups") {
  const Target& target = *find_target("sm_90a");
  if (!can_compile_for(target)) return;
  const Resolution sparse =
      resolve_one(R"({"op":"gemm","target":"sm_90a","shape":["dynamic","dynamic","dynamic"],
      "dtypes":{"a":"bf16"},"alignment":16,"sparsity":{"pattern":"2:4","operand":"a"},
      "tuning":{"tile":[128,64,128],"split_k":4,"plan":{"cluster":1}}})");
  const std::vector<KernelReport> reports =
      compile({module_for(sparse)}, {.route = Route::source}).reports;
  REQUIRE(!reports.empty());
  check_none_is_slow(reports);
}

/// The commands at the head of `source`, without the compiler's name.
std::vector<Flags> commands_in(const std::string& source, std::string_view compiler) {
  const std::string start = formatted("// Compile with: {} ", compiler);
  std::vector<Flags> commands;
  for (const std::string& line : split(source, "\n")) {
    if (line.starts_with(start)) commands.push_back(split(line.substr(start.size()), " "));
  }
  return commands;
}

TEST_CASE("the flags at the head of a header give each of its specs code") {
  const std::string header = source_of(R"([
      {"name":"wg","target":"sm_90a","shape":[64,8,16],"dtypes":{"a":"bf16"}},
      {"name":"f4","target":"sm_120f","shape":[16,8,64],"dtypes":{"a":"nvfp4"}},
      {"name":"t","op":"tile","target":["sm_120","gfx942","gfx1100"],"shape":[16,16,16],"dtypes":{"a":"f16"}},
      {"name":"wide","target":"gfx1201","wave":64,"shape":[16,16,16],"dtypes":{"a":"f16"}}])");
  const std::vector<Flags> for_hipcc = commands_in(header, "hipcc -std=c++17 -x hip");
  CHECK(for_hipcc == std::vector<Flags>{
                         {"--offload-arch=gfx942", "--offload-arch=gfx1100"},
                         {"--offload-arch=gfx942", "--offload-arch=gfx1201", "-mwavefrontsize64"}});
  const Target& newest = *find_target("sm_120f");
  if (!can_compile_for(newest)) return;
  Flags flags = commands_in(header, "nvcc -std=c++17").at(0);
  flags.emplace_back("-c");
  check_silent(nvcc_says(find_cuda_tool("nvcc", newest, {}), flags, header + R"(
      #if defined(__CUDA_ARCH__)
      static_assert(__CUDA_ARCH__ == 900 ? wg::supported : t::supported);
      #endif)"));
}

}  // namespace
}  // namespace mmagen::testing
