// Generated headers, compiled as their users would.
#include "generate/artifact.hpp"
#include "harness/data/random.hpp"
#include "support/system/files.hpp"
#include "testing.hpp"
#include "toolchain/external.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

TEST_CASE("a header's lane maps are constexpr on the host, where it is not supported") {
  CHECK(run_on_host(source_of(source_text("specs/mma_f16.json")) + R"(
    #include <stdio.h>
    using mma_f16::c_frag;
    static_assert(!mma_f16::supported && c_frag::size == 4 && mma_f16::k == 16);
    static_assert(c_frag::row(3, 6) == 9);
    int main() { printf("%d", c_frag::col(3, 6)); })") == "5");
}

constexpr std::string_view portable_specs = R"([
    {"name":"qk","target":["sm_80","sm_120f","gfx942","gfx1100"],"shape":[16,16,16],"dtypes":{"a":"f16"}},
    {"name":"hf","target":["sm_70","sm_80"],"unsupported":"stub","shape":[16,8,16],"dtypes":{"a":"f16"}},
    {"name":"bf","target":"sm_80","shape":[16,8,16],"dtypes":{"a":"bf16"}},
    {"name":"wg","target":"sm_90a","shape":[64,8,16],"dtypes":{"a":"bf16"}},
    {"name":"never","target":"sm_80","unsupported":"stub","shape":[3,5,7],"dtypes":{"a":"f16"}}])";

constexpr std::string_view user_code = R"(
    struct my_half { unsigned short bits; };
    extern "C" __attribute__((global)) void user(const my_half* x, float* y) {
      if constexpr (qk::supported) {
        qk::a_frag a; qk::b_frag b; qk::c_frag acc{};
        qk::load(a, x, 16); qk::load(b, x, 16); qk::mma(acc, a, b, acc); qk::store(acc, y, 16);
      }
      if constexpr (hf::supported && bf::supported) {
        hf::a_frag a; hf::b_frag b; bf::a_frag a2; bf::b_frag b2; hf::c_frag acc{};
        hf::load(a, x, 16); hf::load(b, x, 16); bf::load(a2, x, 16); bf::load(b2, x, 16);
        hf::mma(acc, a, b, acc); bf::mma(acc, a2, b2, acc);
        y[acc.row(1) * 8 + acc.col(1)] = acc.regs[1];
      }
      if constexpr (wg::supported) wg::wgmma_commit();
      if constexpr (never::supported) { never::c_frag c{}; never::store(c, y, 5); }
    })";

TEST_CASE("one header serves both vendors, and each pass gets only what it has") {
  const std::string source = source_of(std::string(portable_specs)) + std::string(user_code);
  const auto check = [&](const char* name, const std::vector<std::string>& expected) {
    const Target& target = *find_target(name);
    if (!can_compile_for(target)) return;
    const std::string assembly = target.vendor() == Vendor::amd
                                     ? compile_hip(source, target, target.waves.front())
                                     : compile_cuda(source, target, {});
    for (const std::string each : {"wmma.mma", "f32.bf16.bf16.f32", "wgmma.", "v_mfma", "v_wmma"}) {
      INFO(name << " and " << each);
      CHECK(has(assembly, each) == contains(expected, each));
    }
  };
  check("sm_75", {});
  check("sm_90", {"wmma.mma", "f32.bf16.bf16.f32"});
  check("sm_90a", {"wmma.mma", "f32.bf16.bf16.f32", "wgmma."});
  check("gfx942", {"v_mfma"});
  check("gfx1100", {"v_wmma"});
  check("gfx90a", {});
}

TEST_CASE(
    "a header builds without warnings, twice, and checks the size of what pointers point to") {
  const Target& target = *find_target("sm_90a");
  if (!can_compile_for(target)) return;
  const ScratchFolder folder;
  const auto build = [&](const std::string& source) {
    return failure_of([&] {
             run_tool({find_cuda_tool("nvcc", target, {}), "-c", "-arch=sm_90a",
                       "--Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror",
                       folder.write("user.cu", source), "-o", folder.path("user.o")});
           })
        .second;
  };
  const std::string header = source_of(std::string(portable_specs));
  CHECK(build(header + header + source_of(source_text("specs/mma_sparse_f16.json")) +
              std::string(user_code))
            .empty());
  CHECK(has(build(header + replace_all(std::string(user_code), "unsigned short", "int")),
            "must have the element's size"));
}

TEST_CASE("a pass gets every spec that covers it, and stubs keep their names") {
  const auto builds = [](const std::string& json, const char* name, const std::string& code) {
    const Target& target = *find_target(name);
    if (can_compile_for(target))
      CHECK(failure_of([&] { compile_cuda(source_of(json) + code, target, {}); }).second.empty());
  };
  builds(R"([{"name":"fp4","target":"sm_120f","shape":[16,8,64],"dtypes":{"a":"nvfp4"}},
             {"name":"hf","target":"sm_121","shape":[16,8,16],"dtypes":{"a":"f16"}}])",
         "sm_121a", "static_assert(fp4::supported && hf::supported);");
  builds(R"([{"name":"hf","target":"sm_75","shape":[16,8,8],"dtypes":{"a":"f16"}},
             {"name":"bf","target":"sm_75","unsupported":"stub","shape":[16,8,8],"dtypes":{"a":"bf16"}},
             {"name":"wg","target":"sm_75","unsupported":"stub","shape":[64,64,16],"dtypes":{"a":"f16"}}])",
         "sm_75", "hf::c_frag shared; bf::c_frag* same = &shared; wg::b_tile* tile;");
}

TEST_CASE("HIP's host pass gets AMD's names, and a stub in place of an NVIDIA gemm") {
  if (!can_compile_for(*find_target("gfx942"))) return;
  const std::string source = source_of(R"([
      {"name":"qk","target":["sm_80","gfx942"],"shape":[16,16,16],"dtypes":{"a":"f16"}},
      {"name":"g","op":"gemm","target":["sm_90a","gfx942"],"unsupported":"stub","shape":[8,8,8],"dtypes":{"a":"s4"}}])");
  const Finished run = run_program({find_llvm_tool("clang"), "-x", "hip", "-nogpulib", "-nogpuinc",
                                    "--cuda-host-only", "-fsyntax-only", "-"},
                                   source + "static_assert(qk::c_frag::row(1, 16) == 5);");
  INFO(run.errors);
  CHECK(run.status == 0);
}

std::string c_array(std::span<const std::uint8_t> bytes) {
  return join(texts(bytes, [](std::uint8_t byte) { return int{byte}; }), ",") + ",";
}

/// One row with groups of every count of non-zeros that fits, and with negative zeros.
Matrix sparse_row(const Form& form) {
  const SparseGroup group = group_of(form.sparsity);
  Random random(1);
  Matrix dense(form.a, 1, 512);
  random.fill(dense, {0, -0.0});
  for (std::int64_t first = 0; first < dense.cols(); first += group.elements()) {
    for (int i = 0; i < group.kept(); ++i) {
      const std::int64_t col = first + random.between(0, group.elements() - 1);
      dense.set(0, col, static_cast<double>(random.between(-2, 2)));
    }
  }
  return dense;
}

TEST_CASE("a header's compressor keeps what mmagen's does, and refuses a full group") {
  for (const auto& [type, k, pattern] : {std::tuple{"f16", 32, "2:4"},
                                         {"tf32", 16, "1:2"},
                                         {"s8", 64, "2:4"},
                                         {"s4", 64, "4:8"},
                                         {"e2m3", 64, "2:4"},
                                         {"e2m1", 64, "2:4"}}) {
    const std::string json = formatted(
        R"({{"name":"sp","target":"sm_120a","shape":[16,8,{}],"dtypes":{{"a":"{}"}},"sparsity":"{}"}})",
        k, type, pattern);
    const Form form = resolve_one(json).instruction().form;
    const Matrix dense = sparse_row(form);
    const Compressed expected = compress(dense, form.sparsity);
    INFO(type);
    CHECK(run_on_host(source_of(json) +
                      substitute(R"(
      #include <stdio.h>
      #include <string.h>
      const uint8_t bytes[] = {$dense};
      uint$bits_t dense[512], values[256];
      uint8_t indices[256];
      int main() {
        memcpy(dense, bytes, sizeof bytes);
        memset(values, 0xff, sizeof values);
        if (!sp::compress(values, indices, dense, 512)) return 1;
        for (size_t i = 0; i < sizeof bytes / 2; ++i) printf("%d,", reinterpret_cast<uint8_t*>(values)[i]);
        for (int i = 0; i < $count; ++i) printf("%d,", indices[i]);
        memset(dense, 0x33, sizeof dense);
        return sp::compress(values, indices, dense, 512);
      })",
                                 {{"dense", c_array(dense.bytes())},
                                  {"bits_t", formatted("{}_t", std::max(8, bits_of(form.a)))},
                                  {"count", std::to_string(expected.indices.cols())}})) ==
          c_array(expected.values.bytes()) + c_array(expected.indices.bytes()));
  }
}

TEST_CASE("stock llc compiles the LLVM IR, as its first lines say") {
  if (!have_tool([] { find_llvm_tool("llc"); })) return;
  for (const char* name : {"gemm_bf16", "mma_sparse_f16", "mma_mxfp4", "smfmac_f16", "wmma_f16"}) {
    const Resolution resolution = resolve_one(source_text(formatted("specs/{}.json", name)));
    const std::string ir = generate({resolution}, ArtifactKind::llvm).content;
    std::vector<std::string> command =
        split(present(find_match(ir, "Compile with: ([^\n]*)"))[1], " ");
    command.front() = find_llvm_tool("llc");
    CHECK(has(run_program(command, ir).output, resolution.instruction().mnemonic));
    CHECK(has(ir, resolution.instruction().intrinsic));
  }
}

}  // namespace
}  // namespace mmagen::testing
