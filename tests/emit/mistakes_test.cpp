// A user's mistakes that would give wrong results or a trap, were they not compile errors.
#include "emit/compilers.hpp"
#include "generate/artifact.hpp"

namespace mmagen::testing {
namespace {

std::string spec(std::string_view name, std::string_view op, std::string_view type = "f16",
                 std::string_view target = "sm_80", std::string_view more = "") {
  return formatted(
      R"({{"name":"{}","op":"{}","target":"{}","shape":[16,16,16],"dtypes":{{"a":"{}"}}{}}})", name,
      op, target, type, more);
}

std::string file_of(const std::vector<std::string>& specs) {
  return source_of(formatted("[{}]", join(specs, ",")));
}

std::string host_says(const std::string& source, std::string_view extension = "cpp") {
  return compiler_says(
      {host_compiler(), "-x", extension == "c" ? "c" : "c++", "-Wall", "-Wextra", "-fsyntax-only"},
      source, extension);
}

constexpr std::string_view clash = "two different specs are both named t";

TEST_CASE("two headers from different specs of one name are an error that names it") {
  for (const char* op : {"mma", "tile"}) {
    const std::string header = source_of(spec("t", op));
    check_silent(host_says(header + header));
    for (const std::string& other : {spec("t", op, "bf16"), spec("t", op, "f16", "sm_86"),
                                     spec("t", op, "f16", "sm_80", R"(,"layout":{"d":"col"})"),
                                     spec("t", std::string_view(op) == "mma" ? "tile" : "mma")})
      check_says(host_says(header + source_of(other)), clash);
  }
}

TEST_CASE("a header's later specs are guarded like its first") {
  const std::string a = spec("a", "mma");
  const std::string both = file_of({a, spec("t", "mma")});
  check_silent(host_says(both + both + source_of(a) + source_of(spec("t", "mma"))));
  check_says(host_says(both + file_of({a, spec("t", "mma", "bf16")})), clash);
  check_says(host_says(source_of(a) + both), "this file has a and t");
  check_says(host_says(source_of(spec("t", "mma")) + both), "this file has a and t");
}

TEST_CASE("a linker keeps apart two specs of one name in different files") {
  const ScratchFolder folder;
  const auto unit = [&](const std::string& name, int k, std::string_view rest) {
    return folder.write(
        name + ".cpp",
        formatted(
            "{}const int* {}() {{ return &t::k; }}\n{}",
            source_of(formatted(
                R"({{"name":"t","target":"sm_80","shape":[16,8,{}],"dtypes":{{"a":"f16"}}}})", k)),
            name, rest));
  };
  run_tool({host_compiler(), "-std=c++17", unit("eight", 8, ""),
            unit("sixteen", 16, "const int* eight(); int main() { return *eight() + *sixteen(); }"),
            "-o", folder.path("main")});
  CHECK(run_program({folder.path("main")}).status == 24);
}

TEST_CASE("two GEMMs of one name are an error, unless only their targets differ") {
  const auto decls = [](const std::string& json) {
    return generate(resolve_all(json), ArtifactKind::decls).content;
  };
  const std::string first = decls(spec("t", "gemm"));
  for (const char* target : {"sm_80", "sm_90a", "gfx942"})
    check_silent(host_says(first + decls(spec("t", "gemm", "f16", target)), "c"));
  for (const std::string& other :
       {spec("t", "gemm", "bf16"), spec("t", "gemm", "f16", "sm_80", R"(,"batched":true)")})
    check_says(host_says(first + decls(other), "c"), clash);
}

constexpr std::string_view kernel = R"(
    __attribute__((global)) void user(float* y) {
      [[maybe_unused]] t::a_frag a{};
      [[maybe_unused]] t::b_frag b{};
      t::c_frag c{};
      $body;
      *y = c.regs[0];
    })";

TEST_CASE("any use of a header with the other wave size is an error that says so") {
  if (!have_clang()) return;
  for (const char* op : {"mma", "tile"}) {
    for (const auto& [gpu, wave, right, wrong] :
         {std::tuple{"gfx1100", 32, "-mno-wavefrontsize64", "-mwavefrontsize64"},
          {"gfx1201", 64, "-mwavefrontsize64", "-mno-wavefrontsize64"}}) {
      const std::string header =
          source_of(spec("t", op, "f16", gpu, formatted(R"(,"wave":{})", wave)));
      check_silent(hip_says(header, gpu, {"-S", wrong}));
      for (const char* body :
           {"t::mma(c, a, b, c)", "t::store(c, y, 16)", "if constexpr (t::supported) y[1] = 1"}) {
        const std::string source = header + substitute(kernel, {{"body", body}});
        check_silent(hip_says(source, gpu, {right}));
        check_says(
            hip_says(source, gpu, {"-S", wrong}),
            formatted("wrong wave size: t was generated for wave{}; build with {}", wave, right));
      }
    }
  }
}

TEST_CASE("`supported` chooses between the wave sizes of a header that has both") {
  if (!have_clang()) return;
  const std::string header = file_of(
      {spec("t", "mma", "f16", "gfx1100"), spec("u", "mma", "f16", "gfx1100", R"(,"wave":64)")});
  const auto says = [&](const std::string& body) {
    return hip_says(header + substitute(kernel, {{"body", body}}), "gfx1100",
                    {"-S", "-mwavefrontsize64"});
  };
  check_silent(says("if constexpr (t::supported) t::mma(c, a, b, c)"));
  check_says(says("t::mma(c, a, b, c)"), "wrong wave size: t was generated for wave32");
}

TEST_CASE("a GEMM's source with the other wave size is an error that says so") {
  if (!have_clang()) return;
  check_says(
      hip_says(source_of(spec("t", "gemm", "f16", "gfx1100")), "gfx1100", {"-mwavefrontsize64"}),
      "wrong wave size: t was generated for wave32");
}

}  // namespace
}  // namespace mmagen::testing
