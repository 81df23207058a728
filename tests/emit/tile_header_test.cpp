// Tile headers, compiled as their users would.
#include <elf.h>
#include <cstring>
#include <filesystem>

#include "emit/compilers.hpp"
#include "emit/cpp/header/fold.hpp"
#include "emit/cpp/merge.hpp"
#include "generate/artifact.hpp"
#include "support/system/files.hpp"
#include "testing.hpp"
#include "toolchain/external.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view specs = R"([
    {"name":"hf","op":"tile","target":["sm_70","sm_80","gfx942","gfx1100"],"shape":[16,16,16],"dtypes":{"a":"f16"},"staging":{}},
    {"name":"hh","op":"tile","target":["sm_80","gfx942","gfx1100"],"unsupported":"stub","shape":[16,16,16],"dtypes":{"a":"f16","d":"f16"}},
    {"name":"f4","op":"tile","target":"sm_120f","shape":[16,8,64],"dtypes":{"a":"mxfp4"}},
    {"name":"never","op":"tile","target":"sm_80","unsupported":"stub","shape":[3,5,7],"dtypes":{"a":"f16"}}])";

constexpr std::string_view tile_user_code = R"(
    struct my_half { unsigned short bits; };
    extern "C" MMAGEN_KERNEL(64) void user(const my_half* x, float* y) {
      auto& tile = mmagen::dynamic_shared<hf::a_tile>();
      hf::a_frag a; hf::b_frag b; hf::c_frag acc{}; hf::col_frag top;
      hf::copy_async(tile, x, 16, 9, 16); hf::commit_copies(); hf::wait_for_copies<0>();
      mmagen::sync_block();
      hf::load(a, tile, 0, 0);
      hf::load_shared(b, reinterpret_cast<my_half*>(&tile), 16, hf::row_major);
      hf::mma(acc, a, b, acc);
      hf::reduce(top, acc, hf::maximum);
      hf::map(acc, [](float each, float most) { return each - most; }, acc, top);
      hf::store_aligned(acc, y, 16);
      if constexpr (hh::supported) {
        hh::c_frag halves;
        hh::map_at(halves, [](int row, int col) { return float(row - col); });
        hh::store(halves, reinterpret_cast<my_half*>(y), 16, 5, 7);
      }
      if constexpr (never::supported) { never::c_frag c{}; never::store(c, y, 5); }
      if (y[0] < 0) { f4::c_frag c{}; f4::store(c, y, 8); }
    })";

constexpr std::string_view host_code = "\nbool usable() { return hf::supported_on_device(); }\n";

/// The header twice under one name, and once under others.
const std::string& program() {
  static const std::string text = [] {
    const std::string header = source_of(std::string(specs));
    return header + header +
           source_of(replace_all(std::string(specs), R"("name":")", R"("name":"other_)")) +
           std::string(tile_user_code);
  }();
  return text;
}

TEST_CASE("a tile's fragments say on the host which slots are copies or dead") {
  CHECK(
      run_on_host(
          source_of(
              R"({"name":"t","op":"tile","target":"gfx1100","shape":[16,16,16],"dtypes":{"a":"f16","d":"f16"},"staging":{}})") +
          R"(
    #include <stdio.h>
    static_assert(!t::supported && !t::a_frag::supported && t::a_frag::size == 16);
    static_assert(t::a_frag::row(5, 19) == 3 && t::a_frag::col(5, 19) == 5);
    static_assert(t::a_frag::holds(5, 19) && !t::a_frag::owns(5, 19) && t::a_frag::owns(5, 3));
    static_assert(t::c_frag::holds(2, 0) && !t::c_frag::holds(3, 0));
    int main() { printf("%d", int(t::a_offset(1, 2))); })") == "36");
}

TEST_CASE("a tile header builds without warnings under nvcc, with PyTorch's macros") {
  const Target& target = *find_target("sm_90a");
  if (!can_compile_for(target)) return;
  const ScratchFolder folder;
  const Finished run = run_program(
      {find_cuda_tool("nvcc", target, {}), "-c", "-arch=sm_90a", "--Werror=all-warnings",
       "-Xcompiler=-Wall,-Wextra,-Werror", "-D__CUDA_NO_HALF_CONVERSIONS__",
       "-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF2_OPERATORS__",
       "-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "-include", "cuda_fp16.h",
       folder.write("user.cu", program() + std::string(host_code)), "-o", folder.path("user.o")});
  check_silent(run.errors);
  CHECK(run.status == 0);
}

TEST_CASE("a tile header builds without warnings as clang's CUDA") {
  const Target& volta = *find_target("sm_70");  // Its toolkit is one that clang 22 knows.
  if (!have_clang() || !can_compile_for(volta)) return;
  fs::path toolkit = fs::canonical(find_cuda_tool("nvcc", volta, {})).parent_path().parent_path();
  if (!fs::exists(toolkit / "include/cuda.h")) toolkit /= "targets/x86_64-linux";
  check_silent(
      clang_says({"-x", "cuda", formatted("--cuda-path={}", toolkit.string()), "-nocudalib",
                  "-Wno-unknown-cuda-version", "--cuda-gpu-arch=sm_61", "--cuda-gpu-arch=sm_80"},
                 program() + std::string(host_code)));
}

TEST_CASE("a tile header builds without warnings beside HIP's headers") {
  const auto find_headers = [] {
    if (!fs::exists("/usr/include/hip/hip_runtime.h"))
      fail(Exit::environment, "install libamdhip64-dev");
  };
  if (!have_clang() || !have_tool(find_headers)) return;
  // These headers are older than clang 22, which no longer defines the wave size for them.
  for (const auto& [gpu, wave] : {std::pair{"gfx1030", 32}, {"gfx942", 64}}) {
    check_silent(clang_says(
        {"-x", "hip", "-nogpulib", "-nogpuinc", "-include", "__clang_hip_runtime_wrapper.h",
         "-D__HIP_PLATFORM_AMD__", formatted("-D__AMDGCN_WAVEFRONT_SIZE={}", wave),
         formatted("--offload-arch={}", gpu)},
        "#include <hip/hip_runtime.h>\n" + program() + std::string(host_code)));
  }
}

/// Headers of both kinds, and a kernel that takes its integer types from them.
std::string program_for_runtime_compilers() {
  const std::string headers = source_of(std::string(specs));
  return headers + std::string(tile_user_code) +
         source_of(R"({"name":"one","target":["sm_80","gfx942","gfx1100"],
      "shape":[16,16,16],"dtypes":{"a":"f16"}})") +
         R"(
    extern "C" MMAGEN_KERNEL(64) void other(const uint16_t* x, float* y, int64_t ld, uint64_t at) {
      static_assert(hf::supported && one::supported && sizeof ld == 8 && sizeof at == 8);
      one::a_frag a; one::b_frag b; one::c_frag acc{};
      one::load(a, x, ld); one::load(b, x + at, ld); one::mma(acc, a, b, acc); one::store(acc, y, ld);
      *y = mmagen::fast_exp2(*y);
    }
    )";
}

/// Flags for the headers of a toolkit of this major release.
Flags includes_of_cuda(int major) {
  for (const std::string& nvcc : programs_named({"nvcc"})) {
    const std::string folder =
        (fs::canonical(nvcc).parent_path().parent_path() / "targets/x86_64-linux/include").string();
    if (release_of(nvcc).number / 100 == major && fs::exists(folder + "/cooperative_groups.h"))
      return {"-I" + folder, formatted("-I{}/cccl", folder)};
  }
  fail(Exit::environment, "install cuda-nvcc-impl={}", major);
}

TEST_CASE("headers build without warnings under NVRTC, before and after others' integer types") {
  const std::string ours = program_for_runtime_compilers();
  const std::string libcudacxx = "#include <cooperative_groups.h>\n#include <cuda/std/cstdint>\n";
  const auto own = [](std::string_view type) {
    return formatted("typedef {0} int64_t; typedef unsigned {0} uint64_t;\n", type);
  };
  for (const int major : {12, 13}) {
    const auto load = [&] { return RuntimeCompiler("nvrtc", {major}); };
    if (!have_tool([&] { load(), includes_of_cuda(major); })) continue;
    Flags flags = includes_of_cuda(major);
    flags.emplace_back("--gpu-architecture=compute_80");
    for (const std::string& source : {ours, libcudacxx + ours, ours + libcudacxx,
                                      own("long") + ours, ours + own("long long")}) {
      const auto [said, ptx] = load().compile(source, flags);
      check_silent(said);
      CHECK(has(ptx, "ldmatrix.sync.aligned.m8n8.x4.trans"));
    }
  }
}

TEST_CASE("headers build without warnings under hipRTC, which gets their wave size right") {
  const auto load = [] { return RuntimeCompiler("hiprtc", {7, 6}); };
  if (!have_tool(load)) return;
  const std::string source = program_for_runtime_compilers();
  for (const char* gpu : {"gfx942", "gfx1100"}) {
    const auto [said, code] = load().compile(source, {formatted("--offload-arch={}", gpu)});
    check_silent(said);
    CHECK(has(code, "other.kd"));
  }
  check_says(load().compile(source, {"--offload-arch=gfx1100", "-mwavefrontsize64"}).said,
             "wrong wave size");
}

TEST_CASE("headers build without warnings under hipcc, which gets their wave size right") {
  if (!have_tool(find_hipcc)) return;
  const std::string source = "#include <hip/hip_runtime.h>\n" + source_of(R"([
        {"name":"t","op":"tile","target":["gfx90a","gfx1100"],"shape":[16,16,16],"dtypes":{"a":"bf16"}},
        {"name":"one","target":["gfx90a","gfx1100"],"shape":[16,16,16],"dtypes":{"a":"f16"}}])") +
                             R"(
    __global__ void user(const uint16_t* x, float* y) {
    #if defined(__HIP_DEVICE_COMPILE__)
      static_assert(t::supported && one::supported);
    #endif
      t::a_frag a; t::b_frag b; t::c_frag acc{};
      t::map_at(a, [](int row, int col) { return mmagen::fast_exp2(float(row - col)); });
      t::load(b, x, 16); t::mma(acc, a, b, acc); t::store(acc, y, 16);
      one::a_frag a1; one::b_frag b1; one::c_frag acc1{};
      one::load(a1, x, 16); one::load(b1, x, 16); one::mma(acc1, a1, b1, acc1); one::store(acc1, y, 16);
    }
    bool usable() { return t::supported_on_device(); })";
  for (const char* gpu : {"gfx90a", "gfx1100"}) check_silent(hipcc_says(source, gpu));
  check_says(hipcc_says(source, "gfx1100", {"-mwavefrontsize64"}), "wrong wave size");
}

TEST_CASE("the wrong fragment or wave size is an error that says so") {
  if (!have_clang()) return;
  const std::string header = source_of(std::string(specs));
  const auto calling = [&](std::string_view arguments) {
    return formatted(
        "{}MMAGEN_DEVICE void f(hf::c_frag& c, hf::a_frag a, hf::b_frag b) {{ (void)a; "
        "hf::mma({}); }}",
        header, arguments);
  };
  check_silent(hip_says(calling("c, a, b, c"), "gfx1100"));
  CHECK(has(hip_says(calling("c, b, b, c"), "gfx1100"),
            "A has the wrong role or layout: it must be a hf::a_frag"));
  CHECK(has(hip_says(calling("c, a, b, c, c"), "gfx942"), "after C, hf::mma takes nothing"));
  CHECK(has(hip_says(calling("c, a, b, c"), "gfx1100", {"-mwavefrontsize64"}),
            "wrong wave size: hf was generated for wave32"));
  check_silent(hip_says(header, "gfx1100", {"-mwavefrontsize64"}));
}

TEST_CASE("one attention kernel compiles for eight GPUs") {
  const std::string example = source_text("examples/attention.cu");
  CHECK(std::ranges::count(example, '\n') < 200);
  const std::string source = replace_all(example, "#include \"attention.hpp\"",
                                         source_of(source_text("specs/attention.json")));
  for (const auto& [name, instruction] : {std::pair{"sm_75", "m16n8k8"},
                                          {"sm_80", "cp.async.cg"},
                                          {"sm_90", "stmatrix"},
                                          {"sm_120", "stmatrix"},
                                          {"gfx90a", "v_mfma"},
                                          {"gfx942", "v_mfma"},
                                          {"gfx1100", "v_wmma"},
                                          {"gfx1201", "v_wmma"}}) {
    const Target& target = *find_target(name);
    if (!can_compile_for(target)) continue;
    INFO(name);
    CHECK(has(target.vendor() == Vendor::amd ? compile_hip(source, target, target.waves.front())
                                             : compile_cuda(source, target, {}),
              instruction));
  }
}

template <class T>
T read_at(const std::string& bytes, std::size_t offset) {
  T value{};
  std::memcpy(&value, &bytes.at(offset), sizeof value);
  return value;
}

/// A kernel's instructions, which are 16 bytes each, without the NOPs that pad it.
int instructions_of(const std::string& cubin, const std::string& kernel) {
  const auto file = read_at<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](std::size_t i) {
    return read_at<Elf64_Shdr>(cubin, file.e_shoff + i * file.e_shentsize);
  };
  int count = 0;
  for (std::size_t i = 0; i < file.e_shnum; ++i) {
    const Elf64_Shdr code = section(i);
    if (&cubin.at(section(file.e_shstrndx).sh_offset + code.sh_name) !=
        formatted(".text.{}", kernel))
      continue;
    constexpr std::uint64_t nop = 0x7918;
    for (std::size_t at = 0; at < code.sh_size; at += 16)
      count += read_at<std::uint64_t>(cubin, code.sh_offset + at) != nop ? 1 : 0;
  }
  return count;
}

TEST_CASE("load, mma and store cost no more instructions than hand-written asm") {
  const Target& target = *find_target("sm_80");
  if (!can_compile_for(target)) return;
  const std::string header = source_of(R"([
      {"name":"one","target":"sm_80","shape":[16,8,16],"dtypes":{"a":"f16"}},
      {"name":"tile","op":"tile","target":"sm_80","shape":[16,8,16],"dtypes":{"a":"f16"}}])");
  const Cubin cubin = assemble_ptx(
      compile_cuda(header + source_text("tests/emit/tile_cost.cu"), target, {}), target, {});
  check_none_is_slow(cubin.reports);
  for (const std::string kernel :
       {"one_fixed", "one_strided", "tile_fixed", "tile_strided", "tile_shared"}) {
    INFO(kernel);
    const int count = instructions_of(cubin.binary, kernel);
    CHECK(count > 10);
    CHECK(count <=
          instructions_of(cubin.binary, formatted("hand{}", kernel.substr(kernel.find('_')))));
  }
}

TEST_CASE("a tile's LLVM IR has its functions, and stock llc compiles them") {
  if (!have_tool([] { find_llvm_tool("llc"); })) return;
  for (const char* target : {"sm_90", "gfx1201"}) {
    const std::string ir =
        generate(
            resolve_all(formatted(
                R"({{"name":"t","op":"tile","target":"{}","shape":[16,16,16],"dtypes":{{"a":"e4m3"}},"staging":{{}}}})",
                target)),
            ArtifactKind::llvm)
            .content;
    std::vector<std::string> command =
        split(present(find_match(ir, "Compile with: ([^\n]*)"))[1], " ");
    command.front() = find_llvm_tool("llc");
    const std::string assembly = run_program(command, ir).output;
    for (const char* symbol :
         {"t_kernel", "t_mma", "t_load_a_frag_bounded", "t_load_b_frag_b_tile",
          "t_copy_async_a_tile", "t_reduce_row_frag_c_frag", "t_convert_a_frag_c_frag"})
      CHECK(has(assembly, symbol));
  }
}

TEST_CASE("a header keeps only the functions that its spec names") {
  const auto header_with = [](std::string_view functions) {
    return source_of(formatted(
        R"({{"name":"t","op":"tile","target":"sm_80","shape":[16,8,16],"dtypes":{{"a":"f16"}},"functions":{}}})",
        functions));
  };
  const std::string header = header_with(R"(["load_shared","reduce"])");
  for (const char* kept : {"void mma(", "ldmatrix", "void reduce_in_lane("})
    CHECK(has(header, kept));
  for (const char* dropped : {"void load(", "void convert("}) CHECK_FALSE(has(header, dropped));
  CHECK(has(failure_of([&] { header_with(R"(["lode"])"); }).second, "load_aligned"));
}

TEST_CASE("a folded header has the tokens of the plain one") {
  std::string plain = "#define MMAGEN_ON_DEMAND template <int = 0>\n";
  for (const char* types :
       {"a_frag& to, const c_frag", "b_frag& to, const c_frag", "a_frag& to, const a_frag"}) {
    for (const char* name : {"one", "two"}) {
      plain += formatted(
          "namespace {} {{\n\n// Says why.\nMMAGEN_ON_DEMAND void convert({}& from) {{\n"
          "  to.regs[0] = from.regs[0] + from.regs[1] + from.regs[2] + from.regs[3];\n"
          "  say(\"a_frag& and c_frag& stay as they are in a string\");\n}}\n\n"
          "#if 1\nusing x = a_frag;\nusing y = b_frag;\n#endif\n}}\n",
          name, types);
    }
  }
  const std::string folded = cpp::with_repeats_folded(plain);
  CHECK(has(folded, "(To) \\\nMMAGEN_ON_DEMAND void convert(To& to, const c_frag& from)"));
  CHECK(folded.size() < plain.size());
  const auto tokens = [](const std::string& text) {
    return split(run_program({host_compiler(), "-E", "-P", "-x", "c++", "-"}, text).output, " \n");
  };
  CHECK(tokens(plain).size() > 100);
  CHECK(tokens(folded) == tokens(plain));
}

TEST_CASE("what several passes share stands once") {
  const auto condition = [](const std::vector<std::size_t>& having) {
    return join(texts(having), " || ");
  };
  CHECK(cpp::merged({{"a", "b", "c"}, cpp::paragraphs_of("a\n\nx\ny\n\nc\n"), {"a", "c", "z"}},
                    condition) == "\n#if 0\nb\n#elif 1\nx\ny\n#else\nz\n#endif\n\na\nc\n");
}

}  // namespace
}  // namespace mmagen::testing
