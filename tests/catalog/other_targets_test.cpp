// Generic targets and GPUs without matrix instructions, through clang and LLVM.
#include <nlohmann/json.hpp>

#include "catalog/names/other_targets.hpp"
#include "harness/verify/matrix.hpp"
#include "spec/write.hpp"
#include "testing.hpp"
#include "toolchain/external.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

std::string spec_for(std::string_view op, std::string_view targets) {
  return formatted(
      R"({{"name": "k", "op": "{}", "target": "{}", "unsupported": "stub", "shape": [16, 16, 16], "dtypes": {{"a": "f16"}}}})",
      op, targets);
}

bool have_clang() { return can_compile_for(*find_target("gfx942")); }

/// Whether the header has code in a pass for `gpu`.
bool is_supported_on(const std::string& header, const Target& gpu) {
  const std::string assembly = compile_hip(header + R"(
extern "C" __attribute__((global)) void user() {
  if (k::supported) asm volatile("; it is supported");
})",
                                           gpu, gpu.waves.front());
  return has(assembly, "it is supported");
}

TEST_CASE("an mma and a gemm compile for each generic target, and are right in the simulator") {
  if (!have_clang()) return;
  for (const Target* target : generic_targets()) {
    for (const char* op : {"mma", "gemm"}) {
      INFO(target->name << " " << op);
      const Resolution resolution = resolve_one(spec_for(op, target->name));
      REQUIRE(resolution.impossible() == nullptr);
      for (const Route route : all_values<Route>())
        CHECK(run_matrix({resolution}, {.route = route}).front().message.empty());
      CHECK(mmagen({"verify", "--spec", "-"}, spec_for(op, target->name)).status == 0);
    }
  }
}

TEST_CASE("a generic target's header serves its GPUs, and one without instructions gets a stub") {
  if (!have_clang()) return;
  for (const char* op : {"mma", "tile"}) {
    INFO(op);
    const std::string header = source_of(spec_for(op, "gfx906 gfx11-generic sm_61"));
    CHECK(is_supported_on(header, *find_target("gfx11-generic")));
    CHECK(is_supported_on(header, *find_target("gfx1151")));
    CHECK_FALSE(is_supported_on(header, *find_target("gfx1200")));
    CHECK_FALSE(is_supported_on(header, *find_target_without_instructions("gfx906")));
  }
}

TEST_CASE("a GPU without matrix instructions can have a stub, and nothing else") {
  for (const char* target : {"gfx906", "gfx10-3-generic", "sm_61"}) {
    for (const char* op : {"mma", "tile", "gemm"}) {
      const std::string spec = spec_for(op, target);
      INFO(spec);
      const Finished generated = mmagen({"--spec", "-"}, spec);
      CHECK(generated.status == 0);
      CHECK(has(generated.errors, formatted("{} has no matrix instructions", target)));
      CHECK(mmagen({"verify", "--spec", "-"}, spec).status == 1);
      const Spec nearest = resolve_one(spec).impossible()->nearest;
      CHECK(resolve_one(to_json(nearest).dump()).impossible() == nullptr);
    }
    CHECK(mmagen({"list", "--target", target}).status == 1);
  }
}

TEST_CASE("every processor of AMD's that clang lists is a target") {
  if (!have_clang()) return;
  const Finished run = run_program(
      {find_llvm_tool("clang"), "--target=amdgcn-amd-amdhsa", "--print-supported-cpus"});
  const auto of_amd = [](std::vector<std::string> names) {
    std::erase_if(names, [](const std::string& name) { return !name.starts_with("gfx"); });
    std::ranges::sort(names);
    return names;
  };
  CHECK(of_amd(split(run.output + run.errors, " \t\n")) ==
        of_amd(target_names(/*with_stubs=*/true)));
}

}  // namespace
}  // namespace mmagen::testing
