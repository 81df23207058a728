// LLVM 22.1 leaves out some of gfx950's wait states. No AMD GPU is at hand, so the rule is held to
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

std::string waiting(int count) {
  return join(std::vector<std::string>(static_cast<std::size_t>(count), "\ts_nop 0\n"), "");
}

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
  CHECK(after(17, "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]") == 1);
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

/// A function for each of the rows, compiled for `gpu`. Each gives its result at once, so LLVM
/// waits for as long as it believes that the row needs.
std::string functions_of_rows(const Target& target, const std::string& gpu) {
  std::vector<Resolution> rows;
  for (const Entry& entry : listed(target, /*variations=*/false)) {
    rows.push_back(resolve(entry));
    rows.back().spec.name = formatted("row{}", rows.size());
  }
  const std::string mlir =
      replace_all(generate(rows, ArtifactKind::mlir).content, target.name, gpu);
  return through("llc", llc_options(mlir), through("mlir-translate", {"--mlir-to-llvmir"}, mlir));
}

/// Each product's mnemonic, with the wait states of the `s_nop`s that follow it.
std::vector<std::pair<std::string, int>> waits_in(const std::string& assembly) {
  std::vector<std::pair<std::string, int>> waits;
  bool follows = false;
  for (const std::string& line : split(assembly, "\n")) {
    if (const auto nop = find_match(line, "s_nop ([0-9]+)")) {
      if (follows) waits.back().second += std::stoi((*nop)[1]) + 1;
    } else if (!line.starts_with("\t;")) {
      follows = line.starts_with("\tv_mfma") || line.starts_with("\tv_smfmac");
      if (follows) waits.emplace_back(split(line, "\t ").front(), 0);
    }
  }
  return waits;
}

TEST_CASE("wait states: each row gets back a last one that LLVM gave it, and no more") {
  if (!have_llvm_tools()) return;
  const std::string assembly = functions_of_rows(gfx950(), "gfx950");
  CHECK(added_to(assembly) == 0);
  // 20 are written as 16 and 4.
  const std::string short_of_one =
      replace_all(assembly, "s_nop 15\n\ts_nop 3", "s_nop 15\n\ts_nop 2");
  CHECK(added_to(short_of_one) > 3);
  CHECK(waits_in(with_missing_wait_states(short_of_one)) == waits_in(assembly));
}

TEST_CASE("wait states: code for gfx9-4-generic gets those that LLVM gives gfx950") {
  if (!have_llvm_tools()) return;
  const Target& generic = *find_target("gfx9-4-generic");
  const auto needed = waits_in(functions_of_rows(generic, "gfx950"));
  const auto given = waits_in(with_missing_wait_states(functions_of_rows(generic, generic.name)));
  REQUIRE(given.size() == needed.size());
  for (std::size_t i = 0; i < needed.size(); ++i) {
    INFO(needed[i].first);
    CHECK(given[i].second == needed[i].second);
  }
  const std::vector<Resolution> spec =
      resolve_all(R"({"target": "gfx9-4-generic", "shape": [16, 16, 16], "dtypes": {"a": "f16"}})");
  const std::string assembly = generate(spec, ArtifactKind::amdgcn).content;
  CHECK(has(assembly, "The MFMA's result needs this"));
  CHECK(with_missing_wait_states(assembly) == assembly);
  CHECK_NOTHROW(generate(spec, ArtifactKind::hsaco));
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
