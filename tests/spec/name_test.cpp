// A name is refused, or else it is safe in the generated code.
#include <set>

#include "generate/artifact.hpp"
#include "spec/read.hpp"
#include "testing.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

constexpr std::string_view mma = R"("target":80,"shape":[16,8,16],"dtypes":{"a":"f16"})";
constexpr std::string_view tile =
    R"("op":"tile","target":80,"shape":[16,8,16],"dtypes":{"a":"f16"},"functions":["map"])";
constexpr std::string_view gemm =
    R"("op":"gemm","target":80,"shape":[16,16,32],"dtypes":{"a":"f16"},"alignment":16)";
constexpr std::string_view hopper_gemm =
    R"("op":"gemm","target":"H100","shape":["dynamic",4096,4096],"dtypes":{"a":"f16","b":"mxfp4"})";

std::string named(std::string_view name, std::string_view keys) {
  return formatted(R"({{"name":"{}",{}}})", name, keys);
}

bool reads(const std::vector<std::string>& specs) {
  return std::ranges::all_of(read_specs(formatted("[{}]", join(specs, ","))),
                             [](const auto& each) { return std::holds_alternative<Spec>(each); });
}

std::set<std::string> identifiers_in(std::string code) {
  std::ranges::replace_if(
      code, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, ' ');
  const std::vector<std::string> words = split(code, " ");
  return {words.begin(), words.end()};
}

TEST_CASE("a name that is no identifier, or that C or CUDA takes, is refused") {
  for (const std::string& name :
       split(R"(k();int|1st|_x|a-b|a b|caf\u00e9|k\n|k\u0000|a__b|class|restrict|main|printf|cosf|)"
             "open|nv|strlen|gamma|size_t|INT_MAX|M_PI|NAN|float4|make_int2|cudaMalloc|atomicAdd|"
             "threadIdx|"
             "mmagen|mmagen_kernel|MMAGEN_DEVICE|status_ok",
             "|")) {
    INFO(name);
    CHECK_FALSE(reads({named(name, mma)}));
  }
  CHECK_FALSE(reads({named("", mma)}));
  CHECK_FALSE(reads({named(std::string(201, 'x'), mma)}));
  for (const std::string& name : split(
           "linear gemm GEMM matmul qk cublas_like cuda_gemm mmagen_gemm exp_scores fp8 x_", " ")) {
    INFO(name);
    CHECK(reads({named(name, mma)}));
  }
}

TEST_CASE("no spec may take a name that another's output has") {
  CHECK(reads({named("zz", gemm), named("zz_bf16", gemm), named("zz_16x16x32", gemm)}));
  int names = 0;
  for (const std::string_view keys : {mma, hopper_gemm}) {
    const std::string own = named("zz", keys);
    std::string code = source_of(own);
    // LLVM IR's device functions, such as zz_mma, meet no name of a spec that is called so.
    for (const std::string& name :
         identifiers_in(generate(resolve_all(own), ArtifactKind::llvm, Route::llvm, 1).content)) {
      if (name.ends_with("_kernel")) code += " " + name;
    }
    for (std::string name : identifiers_in(code)) {
      if (name != "zz" && !name.starts_with("zz_")) continue;
      INFO(name);
      CHECK_FALSE(reads({own, named(name, mma)}));
      CHECK_FALSE(reads({named(name, mma), own}));
      if (!name.ends_with("_kernel")) continue;
      name.resize(name.rfind('_'));
      CHECK_FALSE(reads({own, named(name, mma)}));
      ++names;
    }
  }
  CHECK(names > 8);
}

TEST_CASE("a spec may be named like the words inside generated code") {
  const Target& target = *find_target("sm_80");
  if (!can_compile_for(target)) return;
  const std::vector<std::string> names =
      split("k a args stream load mma types detail sm_80 launch status supported c_frag", " ");
  for (const std::string_view keys : {mma, tile, gemm}) {
    const std::string specs = formatted(
        "[{}]",
        join(texts(names, [&](const std::string& name) { return named(name, keys); }), ","));
    INFO(keys);
    const ScratchFolder folder;
    CHECK_NOTHROW(run_tool({find_cuda_tool("nvcc", target, {}), "-std=c++17", "-arch=sm_80", "-c",
                            folder.write("all.cu", source_of(specs)), "-o", folder.path("all.o")},
                           "", 1 << 20));
  }
}

}  // namespace
}  // namespace mmagen::testing
