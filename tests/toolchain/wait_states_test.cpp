// LLVM 22.1 leaves out one of gfx950's wait states. No AMD GPU is at hand, so the rule is held to
// what LLVM itself inserts wherever it does see the hazard.
#include "toolchain/wait_states.hpp"

#include "emit/linking.hpp"
#include "emit/llvm/bitcode.hpp"
#include "generate/artifact.hpp"
#include "toolchain/assembler.hpp"
#include "toolchain/backend.hpp"
#include "toolchain/code_object.hpp"
#include "toolchain/elf.hpp"
#include "toolchain/external.hpp"

namespace mmagen::testing {
namespace {

const Target& gfx950() { return *find_target("gfx950"); }

constexpr std::string_view product =
    "\tv_mfma_scale_f32_32x32x64_f8f6f4 a[0:15], v[2:9], v[10:17], a[0:15], v1, v1\n";

/// The wait states that mending adds.
int added_to(const std::string& assembly) {
  int added = 0;
  for (const std::string& line : split(with_missing_wait_states(assembly), "\n")) {
    if (const auto nop = find_match(line, "s_nop ([0-9]+) ; The MFMA"))
      added += std::stoi((*nop)[1]) + 1;
  }
  return added;
}

/// `count` is from 17 to 32.
std::string waiting(int count) { return formatted("\ts_nop 15\n\ts_nop {}\n", count - 17); }

TEST_CASE("wait states: a use after 19 gets one more, and other instructions get none") {
  const auto after = [](int count, std::string_view use) {
    return added_to(formatted("{}{}\t{}\n\ts_endpgm\n", product, waiting(count), use));
  };
  for (const char* use : {"v_accvgpr_read_b32 v0, a15", "v_accvgpr_write_b32 a0, 0",
                          "global_store_dwordx4 v0, a[12:15], s[0:1]", "ds_read_b64 a[14:15], v0",
                          "v_mfma_f32_16x16x16_f16 a[16:19], a[0:1], v[2:3], 0"}) {
    INFO(use);
    CHECK(after(19, use) == 1);
    CHECK(after(20, use) == 0);
  }
  for (const char* other : {"v_accvgpr_read_b32 v0, a16 ; a0", "v_mov_b32_e32 v0, v15",
                            "v_mfma_f32_32x32x16_f16 a[0:15], v[0:3], v[4:7], a[0:15]"})
    CHECK(after(19, other) == 0);
  CHECK(added_to(replace_all(std::string(product), "a[0:15]", "v[32:47]") + waiting(19) +
                 "\tv_add_f32_e64 v0, -|v47|, v1\n") == 1);
}

TEST_CASE("wait states: they are counted along branches") {
  const auto with = [](std::string_view text) {
    return added_to(substitute(text, {{"product", std::string(product)},
                                      {"wait", waiting(18)},
                                      {"use", "\tv_accvgpr_read_b32 v0, a0\n"}}));
  };
  CHECK(with("$product$wait s_cbranch_scc1 .LBB0_1\n s_nop 7\n.LBB0_1: ; %exit\n$use") == 1);
  CHECK(with("$product$wait s_cbranch_scc1 .LBB0_1\n$use.LBB0_1:\n") == 1);
  CHECK(with(".LBB0_1:\n$use$product$wait s_cbranch_execnz .LBB0_1\n") == 1);
  CHECK(with("$product$wait s_branch .LBB0_1\n$use.LBB0_1:\n") == 0);
  CHECK(with("$product$wait s_endpgm\n$use") == 0);
  CHECK(with("$product s_nop 14\n s_getpc_b64 s[0:1]\n.Lpost_getpc0:\n"
             " s_add_u32 s0, s0, (.LBB0_1-.Lpost_getpc0)&4294967295\n"
             " s_addc_u32 s1, s1, (.LBB0_1-.Lpost_getpc0)>>32\n s_setpc_b64 s[0:1]\n"
             " s_nop 7\n.LBB0_1:\n$use") == 1);
}

// Each row's function gives its result at once, so LLVM waits for as long as the row needs.
TEST_CASE("wait states: the instructions that need 20 are those for which LLVM gives 20") {
  if (!have_llvm_tools()) return;
  std::vector<Resolution> rows;
  for (const Entry& entry : listed(gfx950(), /*variations=*/false)) {
    rows.push_back(resolve(entry));
    rows.back().spec.name = formatted("row{}", rows.size());
  }
  const std::string mlir = generate(rows, ArtifactKind::mlir).content;
  const std::vector<std::string> lines = split(
      through("llc", llc_options(mlir), through("mlir-translate", {"--mlir-to-llvmir"}, mlir)),
      "\n");
  int slow = 0;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const auto result = find_match(*line, "^\tv_s?mfma[^ ]* ([av])\\[([0-9]+)");
    if (!result) continue;
    int waited = 0;
    for (auto next = line + 1; const auto nop = find_match(*next, "s_nop ([0-9]+)"); ++next)
      waited += std::stoi((*nop)[1]) + 1;
    slow += waited == 20 ? 1 : 0;
    INFO(*line);
    CHECK(added_to(formatted("{}\n{}\tds_write_b32 v255, {}{}\n", *line, waiting(19), (*result)[1],
                             (*result)[2])) == (waited == 20 ? 1 : 0));
  }
  CHECK(slow > 3);
}

std::string code_in(const std::string& object) {
  const Elf64_Ehdr header = elf::records_in<Elf64_Ehdr>(object, 0, 1).front();
  std::string code;
  for (const Elf64_Phdr& each :
       elf::records_in<Elf64_Phdr>(object, header.e_phoff, header.e_phnum)) {
    if ((each.p_flags & PF_X) != 0) code += object.substr(each.p_offset, each.p_filesz);
  }
  return code;
}

// LLVM 22.1.8 gets this tile's kernel wrong: it stores a result after 19.
TEST_CASE("wait states: no kernel lacks one, by either route, in assembly or in a code object") {
  if (!can_compile_for(gfx950())) return;
  const std::vector<Resolution> tile = resolve_all(
      R"({"op": "tile", "target": "gfx950", "shape": [64, 64, 64], "dtypes": {"a": "e4m3"}})");
  for (const Route route : {Route::llvm, Route::source}) {
    const std::string assembly = generate(tile, ArtifactKind::amdgcn, route).content;
    CHECK(has(assembly, "32x32x64"));
    CHECK(with_missing_wait_states(assembly) == assembly);
    CHECK((code_in(generate(tile, ArtifactKind::hsaco, route).content) ==
           code_in(link_hsaco(assemble_amdgcn(assembly, gfx950(), 64)))));
  }
}

TEST_CASE("wait states: going through assembly changes nothing else in a code object") {
  const Backend backend(
      lowering::bitcode_for({module_for(resolve_one(R"({"op": "gemm", "target": "gfx950",
        "shape": [32, 32, 64], "dtypes": {"a": "f16"}, "tuning": {"tile": [32, 32, 32]}})"))},
                            lowering::Defines::kernels),
      gfx950(), {});
  CHECK((link_hsaco(assemble_with_llvm(backend.assembly(), gfx950())) ==
         link_hsaco(backend.object())));
}

}  // namespace
}  // namespace mmagen::testing
