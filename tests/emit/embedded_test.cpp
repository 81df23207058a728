// The embedded launcher against a mock of both drivers, and fatbins.
#include "emit/cpp/embedded.hpp"
#include "emit/toy_gemm.hpp"
#include "generate/artifact.hpp"
#include "support/system/files.hpp"
#include "testing.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

/// A C program that includes an embedded file, beside the mock under both drivers' names.
class Program {
 public:
  Program(const std::string& embedded, const std::string& main) {
    const std::string mock = folder_.path("libcuda.so.1");
    run_tool({host_compiler(), "-std=c++17", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1",
              "-xc++", source_path("tests/emit/mock_driver.inc"), "-o", mock});
    run_tool({"/bin/ln", "-s", mock, folder_.path("libamdhip64.so.7")});
    const std::string source = folder_.write(
        "main.c",
        formatted("{}\n#include <stdio.h>\nvoid mock_use(int);\nint mock_left_behind(void);\n{}\n",
                  embedded, main));
    run_tool({host_compiler(), "-xc", "-std=c99", source, "-xnone", mock, "-ldl", "-pthread", "-o",
              folder_.path("main")});
  }

  [[nodiscard]] std::string run(std::vector<std::string> settings) const {
    settings.insert(settings.begin(),
                    {"/usr/bin/env", formatted("LD_LIBRARY_PATH={}", folder_.path(""))});
    settings.push_back(folder_.path("main"));
    return run_tool(settings);
  }

 private:
  ScratchFolder folder_;
};

/// In place of compiled code, a binary is B and its mark, and PTX is P and its mark.
std::string toy_source() {
  const std::vector<cpp::SpecModules> specs{
      {{toy_gemm("sm_75", 75), toy_gemm("gfx942", 42), toy_gemm("sm_90a", 90),
        toy_gemm("sm_80", 80, 120 * 1024), toy_gemm("sm_120f", 12), toy_gemm("gfx11-generic", 15),
        toy_gemm("gfx1100", 11)}}};
  const std::vector marks{75, 42, 90, 80, 12, 15, 11};
  std::map<const ir::Module*, cpp::Images> images;
  for (const ir::Module& module : specs.front().modules) {
    const int mark = marks.at(images.size());
    images[&module] = {formatted("B{}", mark),
                       module.target->reach == Reach::forward ? formatted("P{}", mark) : ""};
  }
  return cpp::embedded_file(specs, images);
}

std::vector<Resolution> gemm() { return resolve_all(source_text("specs/gemm_bf16.json")); }

TEST_CASE("an embedded launcher loads the best image for the device, once") {
  const Program program(toy_source(), R"(int main(void) {
    toy_args args = {3, (void*)4096, 1.5f};
    const int status = toy(&args, (void*)7) | toy_pack((void*)64, 0, NULL);
    printf("%d %zu %zu %d", status, toy_workspace_bytes(&args), toy_packed_bytes(100), mock_left_behind());
  })");
  const auto launched = [](const std::string& image, int shared_bytes = 1024,
                           int multiprocessors = 100) {
    return formatted(
        "load {0} on 0\n{4}{0}<3, 64, {1}, 7>(4096, 3, {2})\ntoy_pack_kernel<{3}>(64)\n0 270 89 0",
        image, shared_bytes, image.substr(1), multiprocessors,
        image == "B90" || image == "B12" ? "early " : "");
  };
  CHECK(program.run({"MOCK_GPU0=90"}) == launched("B90"));
  CHECK(program.run({"MOCK_GPU0=89"}) == launched("B80", 120 * 1024));
  CHECK(program.run({"MOCK_GPU0=100"}) == launched("P80", 120 * 1024));
  CHECK(program.run({"MOCK_GPU0=121"}) == launched("B12"));
  CHECK(program.run({"MOCK_GPU0=90", "MOCK_REFUSES=B90"}) == launched("P80", 120 * 1024));
  // sm_86 lacks the shared memory that this sm_80 module needs.
  CHECK(program.run({"MOCK_GPU0=86"}).ends_with(launched("P75")));
  CHECK(program.run({"MOCK_GPU0=gfx942:sramecc+:xnack-"}) == launched("B42", 1024, 300));
  CHECK(program.run({"MOCK_GPU0=gfx1100"}) == launched("B11", 1024, 300));
  CHECK(program.run({"MOCK_GPU0=gfx1151"}) == launched("B15", 1024, 300));
  const std::string refused = formatted("{} 270 89 0", static_cast<int>(ir::Status::wrong_device));
  CHECK(program.run({"MOCK_GPU0=70"}) == refused);
  CHECK(program.run({"MOCK_GPU0=gfx90a"}) == refused);
  CHECK(program.run({"MOCK_GPU0=gfx1170"}) == refused);
  CHECK(program.run({"MOCK_GPU0=gfx942", "MOCK_REFUSES=B42"}) == refused);
  CHECK(program.run({}) == refused);
}

TEST_CASE("threads on different devices each get their own device's kernels") {
  const Program program(toy_source(), R"(
    static void* work(void* index) {
      toy_args args = {1, (void*)8, 1};
      mock_use((int)((intptr_t)index % 2));
      for (int i = 0; i < 50; ++i) toy(&args, (void*)((intptr_t)index % 2));
      return NULL;
    }
    int main(void) {
      pthread_t threads[8];
      for (intptr_t i = 0; i < 8; ++i) pthread_create(&threads[i], NULL, work, (void*)i);
      for (int i = 0; i < 8; ++i) pthread_join(threads[i], NULL);
    })");
  const auto count_lines = [&](const std::vector<std::string>& settings) {
    std::map<std::string, int> counts;
    for (const std::string& line : split(program.run(settings), "\n")) ++counts[line];
    return counts;
  };
  const auto expected = [](int first, int second) {
    return std::map<std::string, int>{
        {formatted("load B{} on 0", first), 1},
        {formatted("load B{} on 1", second), 1},
        {formatted("{1}B{0}<1, 64, 1024, 0>(8, 2, {0})", first, first == 90 ? "early " : ""), 200},
        {formatted("B{0}<1, 64, 1024, 1>(8, 2, {0})", second), 200}};
  };
  CHECK(count_lines({"MOCK_GPU0=90", "MOCK_GPU1=75"}) == expected(90, 75));
  CHECK(count_lines({"MOCK_GPU0=gfx1100", "MOCK_GPU1=gfx942"}) == expected(11, 42));
}

TEST_CASE("an embedded GEMM holds its cubin's bytes and passes tensor maps") {
  if (!can_compile_for(*find_target("sm_90a"))) return;
  const std::string embedded = generate(gemm(), ArtifactKind::embedded).content;
  CHECK((embedded == generate(gemm(), ArtifactKind::embedded).content));
  const Program program(embedded, R"(int main(void) {
    gemm_bf16_args args = {.m = 64, .n = 64, .k = 64, .a = (void*)4096, .b = (void*)4096, .d = (void*)256};
    const int status = gemm_bf16(&args, NULL);
    fwrite(gemm_bf16_detail_sm_90a_binary, 1, sizeof gemm_bf16_detail_sm_90a_binary - 1, stdout);
    return status;
  })");
  const std::string output = program.run({"MOCK_GPU0=90", "MOCK_QUIET=1"});
  const std::size_t line_end = output.find('\n');
  CHECK(
      find_match(output.substr(0, line_end), "^(early )?gemm_bf16_[a-z0-9_]+<[0-9]+>\\(4096\\)$"));
  CHECK((output.substr(line_end + 1) == generate(gemm(), ArtifactKind::cubin).content));
}

TEST_CASE("an embedded file is C and C++ without warnings") {
  if (!can_compile_for(*find_target("sm_90a")) || !can_compile_for(*find_target("gfx942"))) return;
  const ScratchFolder folder;
  const std::vector<Resolution> stub = resolve_all(
      R"({"name":"g","op":"gemm","target":"sm_70","unsupported":"stub","shape":[8,8,8],"dtypes":{"a":"bf16"}})");
  for (const std::string& text : {toy_source(), generate(gemm(), ArtifactKind::embedded).content,
                                  generate(stub, ArtifactKind::embedded).content}) {
    for (const std::string& compiler : {host_compiler(), find_llvm_tool("clang")}) {
      for (const auto& [language, standard] :
           {std::pair{"-xc", "-std=c99"}, {"-xc++", "-std=c++17"}}) {
        CHECK(run_tool({compiler, language, standard, "-Wall", "-Wextra", "-pedantic", "-c",
                        folder.write("g.c", text), "-o", folder.path("g.o")})
                  .empty());
      }
    }
  }
}

TEST_CASE(
    "a fatbin holds the cubin of each target, and refuses what the driver could not choose from") {
  const Target& newest = *find_target("sm_90a");
  if (!can_compile_for(newest) || !have_tool([&] { find_cuda_tool("fatbinary", newest, {}); }))
    return;
  const auto mma = [](std::string_view name, std::string_view targets) {
    return formatted(R"({{"name":"{}","target":{},"shape":[16,8,16],"dtypes":{{"a":"f16"}}}})",
                     name, targets);
  };
  const std::string fatbin =
      generate(resolve_all(mma("x", R"(["sm_80","sm_90a"])")), ArtifactKind::fatbin).content;
  CHECK(fatbin.starts_with("\x50\xed\x55\xba"));
  for (const char* target : {R"("sm_80")", R"("sm_90a")"})
    CHECK(has(fatbin, generate(resolve_all(mma("x", target)), ArtifactKind::cubin).content));
  const auto failure = [](const std::string& specs, ArtifactKind kind) {
    return failure_of([&] { generate(resolve_all(specs), kind); }).second;
  };
  CHECK(has(failure(formatted("[{},{}]", mma("x", R"("sm_80")"), mma("y", R"("sm_90a")")),
                    ArtifactKind::fatbin),
            "the same targets"));
  CHECK(has(failure(source_text("specs/wmma_f16.json"), ArtifactKind::embedded), "is for a gemm"));
  CHECK(has(failure(source_text("specs/smfmac_f16.json"), ArtifactKind::fatbin), "is for NVIDIA"));
}

}  // namespace
}  // namespace mmagen::testing
