// Holds what src/gpu and an embedded launcher declare of ROCm to AMD's own headers and library.
#include "emit/compilers.hpp"

namespace mmagen::testing {
namespace {

/// The include folder, beside a folder of PATH, with the headers of this major release.
std::string hip_headers(int major) {
  constexpr const char* file = "include/hip/hip_version.h";
  for (const std::filesystem::path& prefix : prefixes_with(file)) {
    if (has(read_input(prefix / file, 1 << 16), formatted("HIP_VERSION_MAJOR {}\n", major)))
      return prefix / "include";
  }
  fail(Exit::environment, "install the headers of HIP {}, as .ci/run does", major);
}

/// Every constant and function that a header declares.
std::vector<std::string> names_in(const std::string& header) {
  std::vector<std::string> names;
  for (const std::string& statement : split(source_text("src/gpu/" + header), ";")) {
    if (!has(statement, "constexpr ")) continue;
    const std::string text = replace_all(statement, "\n", " ");
    names.push_back(present(find_match(text, "constexpr .* ([A-Za-z0-9_]+)( = |[{])"))[1]);
  }
  REQUIRE(names.size() > 20);
  return names;
}

/// A source that asserts that mmagen's declarations agree with the vendor's.
class Comparison {
 public:
  /// The vendor has each of the header's names after one of these prefixes.
  void add(const std::string& header, std::string_view space, std::string_view of_functions = "",
           std::string_view of_constants = "") {
    ours_ += formatted("#include \"gpu/{}\"\n", header);
    for (const std::string& name : names_in(header)) {
      // Each is read before the vendor's macros can hide its name.
      ours_ += formatted("constexpr auto our_{1} = mmagen::{0}::{1};\n", space, name);
      assertions_ += formatted("static_assert(agrees(our_{0}, {1}{0}, \"{0}\"));\n", name,
                               contains(name, '_') ? of_constants : of_functions);
    }
  }

  [[nodiscard]] std::string complaints(int major, std::string_view theirs) const {
    return compiler_says(
        {host_compiler(), "-std=c++17", "-fsyntax-only", "-D__HIP_PLATFORM_AMD__",
         "-D__HIP_DISABLE_CPP_FUNCTIONS__", "-isystem", hip_headers(major), "-I",
         source_path("src"), "-I", source_path("tests/gpu/rocm")},
        formatted("{}#include \"same_abi.inc\"\n{}\n{}", ours_, theirs, assertions_), "cpp");
  }

 private:
  std::string ours_ = "#include \"gpu/handle.hpp\"\n";
  std::string assertions_;
};

TEST_CASE("HIP's declarations are those of the headers of ROCm 6 and 7") {
  Comparison comparison;
  comparison.add("hip/api.hpp", "hip");
  for (const int major : {6, 7}) {
    if (!have_tool([&] { hip_headers(major); })) continue;
    check_silent(comparison.complaints(major, R"(#include <hip/hip_runtime_api.h>
      using Ours = mmagen::hip::DeviceProperties;
      using Theirs = hipDeviceProp_tR0600;
      static_assert(offsetof(Ours, name) == offsetof(Theirs, name));
      static_assert(sizeof(Ours::name) == sizeof(Theirs::name));
      static_assert(offsetof(Ours, gcn_arch_name) == offsetof(Theirs, gcnArchName));
      static_assert(sizeof(Ours::gcn_arch_name) == sizeof(Theirs::gcnArchName));
      // What the comparison must not let pass.
      static_assert(!agrees(our_hipErrorAssert, hipErrorLaunchFailure, ""));
      static_assert(!agrees(our_hipEventDestroy, hipEventDestroy, "hipEventSynchronize"));
      static_assert(!agrees(our_hipMemsetD8Async, hipMemsetD16Async, "hipMemsetD8Async"));
      static_assert(!agrees(our_hipGetDevice, hipEventCreate, "hipGetDevice"));)"));
  }
}

TEST_CASE("an embedded launcher's declarations are those of the headers of ROCm 6 and 7") {
  const std::string launcher = source_text("templates/embedded_hip.inc");
  const std::string table = launcher.substr(0, launcher.find("static void mmagen_hip_open"));
  std::string source = formatted("#include <hip/hip_runtime_api.h>\n{}", table);
  for (const std::string& member : split(table, ";")) {
    const auto name = find_match(member, "[(][*](hip[A-Za-z0-9]+)[)]");
    if (!name) continue;
    source += formatted(R"(static_assert(agrees(
        mmagen::CFunction<std::remove_pointer_t<decltype(mmagen_hip.{0})>>{{""}}, {0}, ""));)",
                        name->back());
  }
  CHECK(has(source, "decltype(mmagen_hip.hipModuleLaunchKernel)"));
  for (const auto& [ours, theirs] :
       {std::pair{"multiprocessor_count", "hipDeviceAttributeMultiprocessorCount"},
        {"relaxed", "hipStreamCaptureModeRelaxed"},
        {"product_name_bytes", "sizeof(hipDeviceProp_t::name)"}}) {
    const auto value = present(find_match(launcher, formatted("{} = ([0-9]+)", ours)));
    source += formatted("static_assert({} == {});\n", value.back(), theirs);
  }
  for (const int major : {6, 7}) {
    if (have_tool([&] { hip_headers(major); }))
      check_silent(Comparison().complaints(major, source));
  }
}

TEST_CASE("hipBLASLt's declarations are those of ROCm's headers") {
  if (!have_tool([] { hip_headers(7); })) return;
  Comparison comparison;
  comparison.add("peers/lt_api.hpp", "lt", "hipblasLt", "HIPBLASLT_");
  comparison.add("hip/hipblaslt_api.hpp", "hip");
  check_silent(comparison.complaints(7, R"(#include <hip/hip_runtime_api.h>
    #include <hip/library_types.h>
    #include <hipblas-common/hipblas-common.h>
    #include "hipblaslt_facts.inc"
    struct Heuristic { mmagen::hip::Algorithm algorithm; mmagen::lt::HeuristicTail tail; };
    static_assert(same_abi<mmagen::hip::Algorithm, hipblasLtMatmulAlgo_t>());
    static_assert(same_abi<Heuristic, hipblasLtMatmulHeuristicResult_t>());
    static_assert(offsetof(hipblasLtMatmulHeuristicResult_t, algo) == 0);)"));
}

TEST_CASE("the real libamdhip64 has every function, and says that there is no GPU") {
  constexpr const char* file = "lib/libamdhip64.so.6";
  const std::vector<std::filesystem::path> prefixes = prefixes_with(file);
  const auto find = [&] {
    if (prefixes.empty()) fail(Exit::environment, "install hip-runtime-amd=6.3");
  };
  if (!have_tool(find)) return;
  const std::string symbols =
      run_tool({"/usr/bin/env", "nm", "-D", "--defined-only", prefixes.front() / file});
  for (const std::string& name : names_in("hip/api.hpp")) {
    INFO(name);
    CHECK(has(symbols, formatted(" {}@", name)) ==
          has(source_text("src/gpu/hip/api.hpp"), formatted("\"{}\"", name)));
  }
  if (std::filesystem::exists("/dev/kfd")) return;
  const Finished run = shell(
      ScratchFolder(),
      formatted(R"(ROCM_PATH='{}' "$0" selftest --target gfx942)", prefixes.front().string()));
  CHECK(run.status == 3);
  CHECK(run.errors == "mmagen: AMD's HIP finds no GPU to use: hipErrorNoDevice\n");
}

}  // namespace
}  // namespace mmagen::testing
