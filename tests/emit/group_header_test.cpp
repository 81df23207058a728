// The headers of groups' tiles, and the examples on them.
#include "emit/compilers.hpp"
#include "generate/compile.hpp"
#include "toolchain/external.hpp"

namespace mmagen::testing {
namespace {

/// With the header of a file of specs in place of its #include.
std::string example_with_header(const std::string& example, const std::string& specs) {
  const std::string text = source_text(formatted("examples/{}.cu", example));
  CHECK(std::ranges::count(text, '\n') < 250);
  CHECK_FALSE(find_match(text, "asm|descriptor"));
  return replace_all(text, present(find_match(text, "#include \"[a-z0-9_]+.hpp\"")).front(),
                     source_of(source_text(formatted("specs/{}.json", specs))));
}

/// Its PTX, if ptxas neither spills nor serialises.
std::string cleanly_compiled(const std::string& source, const Target& target) {
  std::string ptx = compile_cuda(source, target, {});
  const Cubin cubin = assemble_ptx(ptx, target, {});
  REQUIRE(cubin.reports.size() == 1);
  INFO(to_text(cubin.reports.front()));
  CHECK_FALSE(cubin.reports.front().is_slow());
  return ptx;
}

TEST_CASE("group headers: the examples compile without a spill or a serialised product") {
  const Target& hopper = *find_target("sm_90a");
  const Target& blackwell = *find_target("sm_100a");
  if (!can_compile_for(hopper) || !can_compile_for(blackwell)) return;
  for (const std::string kind : {"f16_64", "f16_128", "bf16_64", "bf16_128"}) {
    const std::string ptx = cleanly_compiled(
        formatted("#define KIND {}\n{}", kind,
                  example_with_header("attention_hopper", "attention_hopper_" + kind)),
        hopper);
    for (const char* instruction : {"wgmma.mma_async", "setmaxnreg", "stmatrix", "bar.arrive"})
      CHECK(has(ptx, instruction));
  }
  CHECK(has(
      cleanly_compiled("#define TILE pair\n" + example_with_header("gemm_tcgen05", "tcgen05_tiles"),
                       blackwell),
      "tcgen05.mma.cta_group::2"));
}

/// The inside of an asm statement, as the arguments of the model's `ptx`.
std::string as_arguments(std::string statement) {
  const std::string text = present(find_match(statement, R"(^([[:space:]]*"[^"]*")+)")).front();
  std::vector<std::string> operands;
  while (const auto operand =
             find_match(statement, R"re("([=+]?)[a-z]"(\(([^()]|\([^()]*\))*\)))re")) {
    operands.push_back((operand->at(1).empty() ? "model::Operand" : "model::output") +
                       operand->at(2));
    statement.erase(0, statement.find(operand->front()) + operand->front().size());
  }
  return formatted("{}, {{{}}}", text, join(operands, ", "));
}

/// What attention_check.inc says of the example, after one piece of its text is replaced.
std::string attention_on_the_model(const std::string& kind, std::string_view piece = "<<<",
                                   std::string_view replacement = "<<<") {
  std::string example = example_with_header("attention_hopper", "attention_hopper_" + kind);
  REQUIRE(has(example, piece));
  example = replace_all(replace_all(example, piece, replacement), "asm volatile(", "asm(");
  example = replace_all(replace_all(example, "attention<<<", "model::launch("), ">>>(p)",
                        ", [&] { attention(p); })");
  for (auto at = example.find("asm("); at != std::string::npos; at = example.find("asm(", at)) {
    const std::size_t length = example.find(");\n", at) - at;
    example.replace(at, length, "model::ptx(" + as_arguments(example.substr(at + 4, length - 4)));
  }
  const ScratchFolder folder;
  run_tool({host_compiler(), "-std=c++17", "-O1", "-w", "-Wno-psabi", "-DKIND=" + kind,
            formatted("-DIS_BF16={}", has(kind, "bf16") ? 1 : 0), "-o", folder.path("main"),
            folder.write("main.cpp", source_text("tests/emit/hopper_model.inc") + example +
                                         source_text("tests/emit/attention_check.inc"))});
  return run_tool({folder.path("main")});
}

TEST_CASE("group headers: the attention example is right on a model of Hopper") {
  for (const char* kind : {"f16_128", "bf16_64"}) CHECK(attention_on_the_model(kind) == "right\n");
}

TEST_CASE("group headers: the model of Hopper catches an early release and a lost turn") {
  CHECK(attention_on_the_model("f16_64", "pv::wait(output, next_output);\n      values.release();",
                               "values.release(); pv::wait(output, next_output);") == "wrong\n");
  CHECK(attention_on_the_model("f16_64", "turn.pass();", "") == "deadlock\n");
}

constexpr std::string_view small_groups = R"([
    {"name":"w","op":"tile","family":"wgmma","target":"sm_90a","shape":[64,16,32],"dtypes":{"a":"f16"},
     "staging":{"n":32},"functions":["reduce"]},
    {"name":"v","op":"tile","family":"wgmma","target":"sm_90a","shape":[64,16,32],"dtypes":{"a":"f16"},
     "layout":{"b":"row"},"functions":["map"]},
    {"name":"t","op":"tile","family":"tcgen05","target":"sm_100a","shape":[128,16,32],"dtypes":{"a":"f16"},
     "functions":["fill"]}])";

TEST_CASE("group headers: a pass that lacks a tile builds, and a wrong tile is a short error") {
  const Target& hopper = *find_target("sm_90a");
  if (!can_compile_for(hopper)) return;
  const std::string nvcc = find_cuda_tool("nvcc", hopper, {});
  const auto says = [&](const char* architecture, std::string_view body) {
    return nvcc_says(nvcc, {"-ptx", architecture},
                     formatted(R"({}
      struct Stage {{ w::a_tile a; w::b_tile b; v::b_tile other; t::b_tile t_b; }};
      __global__ void user([[maybe_unused]] const __grid_constant__ mmagen::tensor_map<w::b_tile> map) {{
        auto& ring = mmagen::dynamic_shared<mmagen::ring<Stage, 2>>();
        mmagen::reader reader(ring);
        mmagen::writer writer(ring);
        Stage& s = reader.wait();
        w::pending_frag pending;
        w::c_frag sums;
        {}
      }})",
                               source_of(std::string(small_groups)), body));
  };
  const std::string_view right = R"(
      w::tma_multicast<3>(s.b, map, 0, 0, 0, writer.expect(sizeof s.b));
      w::mma_async(pending, s.a, s.b, false, 0, w::n);
      w::wait_for_inputs<0>();
      reader.release_in_cluster(2);
      w::wait(sums, pending);
      w::row_frag top;
      w::reduce(top, sums, w::maximum);
      t::a_frag a;
      t::fill(a, top.regs[0]);
      t::store(a, t::a_tensor{16});
      t::mma_async(t::accumulator{0}, t::a_tensor{16}, s.t_b);
      t::commit(writer);)";
  for (const char* architecture : {"-arch=compute_80", "-arch=compute_90a", "-arch=compute_100a"})
    check_silent(says(architecture, right));
  const std::string said = says("-arch=compute_90a", R"(
      w::mma_async(pending, s.a, s.other);
      w::mma_async(sums, s.a, s.b);
      w::mma_async(pending, s.b, s.b);
      w::tma_load(s.a, map, 0, 0, 0, writer.expect(0));
      w::row_frag top;
      w::reduce(top, pending, w::maximum);)");
  for (const char* words :
       {"B has the wrong role or layout: it must be a w::b_tile",
        "D has the wrong role or layout: it must be a w::pending_frag",
        "it must be a w::a_tile or a_frag", "the tensor map is for another type of tile",
        "reduce\" matches the argument list"})
    check_says(said, words);
}

TEST_CASE("group headers: a tensor map has the tile's boxes, or says why it cannot be") {
  const std::string said = run_on_host(R"(
    #include <stdint.h>
    #include <stdio.h>
    #define CUDART_VERSION 12000
    enum { cudaSuccess, cudaEnableDefault };
    int cudaGetLastError() { return 0; }
    int encode(void*, int type, uint32_t rank, const void*, const uint64_t* sizes, const uint64_t* strides,
               const uint32_t* box, const uint32_t*, int, int swizzle, int, int) {
      return printf("type %d rank %u sizes %d %d %d strides %d %d box %u %u %u swizzle %d: ", type, rank,
                    int(sizes[0]), int(sizes[1]), int(sizes[2]), int(strides[0]), int(strides[1]),
                    box[0], box[1], box[2], swizzle) < 0;
    }
    int cudaGetDriverEntryPoint(const char*, void** found, int) {
      *found = reinterpret_cast<void*>(encode);
      return cudaSuccess;
    }
  )" + source_of(std::string(small_groups)) +
                                       R"(
    int main() {
      alignas(16) static char memory[32];
      mmagen::tensor_map<w::b_tile> b;
      mmagen::tensor_map<w::c_tile> c;
      const auto say = [](const char* why) { puts(why ? why : "ok"); };
      say(w::make_tensor_map(b, {memory, 100, 7, 104, 3, 800}));
      say(w::make_tensor_map(c, {memory, 100, 7, 8}));
      say(w::make_tensor_map(b, {memory + 8, 100, 7, 104}));
      say(w::make_tensor_map(b, {memory, 100, 7, 100}));
      say(w::make_tensor_map(b, {memory, 100, 7, 96}));
      say(w::make_tensor_map(b, {memory, 100, 0, 104}));
      say(w::make_tensor_map(b, {memory, 100, 7, 104, 2}));
    })");
  CHECK(split(said, "\n") ==
        Flags{"type 1 rank 3 sizes 100 7 3 strides 208 1600 box 32 32 1 swizzle 2: ok",
              "type 2 rank 3 sizes 7 100 1 strides 32 32 box 16 64 1 swizzle 2: ok",
              "the matrix is not aligned to 16 bytes", "the stride is not a multiple of 16 bytes",
              "the stride is less than a column", "a size is less than 1",
              "the batch stride is less than 1"});
}

TEST_CASE("group headers: verify's kernels compile by both routes") {
  for (const Resolution& tile : resolve_all(std::string(small_groups))) {
    if (tile.spec.name == "v" || !can_compile_for(tile.target())) continue;
    ir::Module module = module_for(tile);
    // The product, and the checks of the group's own operations.
    module.kernels.erase(module.kernels.begin() + 1, module.kernels.end() - 5);
    for (const Route route : all_values<Route>()) {
      const Compiled code = compile({module}, {.route = route});
      CHECK(has(code.assembly, tile.instruction().mnemonic));
      check_none_is_slow(code.reports);
    }
  }
}

}  // namespace
}  // namespace mmagen::testing
