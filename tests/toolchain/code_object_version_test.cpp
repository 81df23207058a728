// ROCm before 6.3 refuses a code object of version 6.
#include "catalog/names/other_targets.hpp"
#include "emit/linking.hpp"
#include "generate/artifact.hpp"
#include "toolchain/elf.hpp"

namespace mmagen::testing {
namespace {

/// LLVM's AMDGPU guide: the ABI version in the ELF header is 3 for code object 5, and 4 for 6.
int version_of(const std::string& object) { return object.at(EI_ABIVERSION) + 2; }

TEST_CASE("code object version: 5, or 6 for a generic target, on every AMD target") {
  std::vector<const Target*> targets = generic_targets();
  std::ranges::copy(all_targets(), std::back_inserter(targets));
  for (const Target* target : targets) {
    if (target->vendor() != Vendor::amd) continue;
    INFO(target->name);
    const Resolution row = resolve(listed(*target, /*variations=*/false).front());
    CHECK(version_of(generate({row}, ArtifactKind::hsaco).content) ==
          (has(target->name, "generic") ? 6 : 5));
  }
}

TEST_CASE("code object version: 5 through clang, and through llc as the file says") {
  const Target& target = *find_target("gfx942");
  if (!can_compile_for(target) || !have_llvm_tools()) return;
  const std::vector rows{resolve(listed(target, /*variations=*/false).front())};
  CHECK(version_of(generate(rows, ArtifactKind::hsaco, Route::source).content) == 5);
  const Resolution generic =
      resolve(listed(*find_target("gfx11-generic"), /*variations=*/false).front());
  CHECK(version_of(generate({generic}, ArtifactKind::hsaco, Route::source).content) == 6);
  const std::string ir = generate(rows, ArtifactKind::llvm).content;
  CHECK(llc_options(generate(rows, ArtifactKind::mlir).content) == llc_options(ir));
  CHECK(has(through("llc", llc_options(ir), ir), ".amdhsa_code_object_version 5"));
  // clang gives a user's IR this flag, and modules that differ in it do not link.
  CHECK(has(linked_assembly(ir, R"(!llvm.module.flags = !{!0}
                                   !0 = !{i32 1, !"amdhsa_code_object_version", i32 600})"),
            ".amdhsa_code_object_version 6"));
}

}  // namespace
}  // namespace mmagen::testing
