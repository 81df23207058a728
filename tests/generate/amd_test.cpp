// AMD's part of the table against LLVM: its assembler, its intrinsics, and the code it selects.
#include <llvm-c/Core.h>
#include <map>
#include <random>
#include <set>

#include "catalog/names/other_targets.hpp"
#include "catalog/table.hpp"
#include "emit/cpp/source.hpp"
#include "generate/compile.hpp"
#include "support/system/files.hpp"
#include "support/text.hpp"
#include "testing.hpp"
#include "toolchain/external.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

using Names = std::set<std::string>;

std::vector<const Target*> amd_targets() {
  std::vector<const Target*> targets = all_targets();
  std::erase_if(targets, [](const Target* each) { return each->vendor() != Vendor::amd; });
  targets.insert(targets.end(), generic_targets().begin(), generic_targets().end());
  return targets;
}

bool have_clang() { return can_compile_for(*amd_targets().front()); }

Names spellings_on(const std::vector<const Target*>& targets) {
  Names names;
  for (const Target* target : targets) {
    for (const Entry& entry : listed(*target)) {
      const Instruction instruction = entry.describe();
      names.insert(instruction.mnemonic);
      names.insert(instruction.aliases.begin(), instruction.aliases.end());
    }
  }
  return names;
}

std::string differences(const Names& ours, const Names& theirs) {
  std::vector<std::string> names;
  std::ranges::set_symmetric_difference(ours, theirs, std::back_inserter(names));
  return join(names, " ");
}

/// What clang says about a file for `target`.
std::string complaints(const Target& target, std::string_view file, const std::string& text) {
  const ScratchFolder folder;
  return run_program({find_llvm_tool("clang"), "-c", "--target=amdgcn-amd-amdhsa", "-nogpulib",
                      "-mcpu=" + target.name, folder.write(file, text), "-o", folder.path("out")})
      .errors;
}

/// The assembler misses the operands of a mnemonic that it knows, and rejects any other outright.
Names assembled_on(const Target& target, const Names& mnemonics) {
  const std::string log = complaints(target, "all.s", join(texts(mnemonics), "\n") + "\n");
  Names known;
  for (const std::string& mnemonic : mnemonics) {
    if (has(log, formatted("too few operands for instruction\n{}\n", mnemonic)))
      known.insert(mnemonic);
  }
  return known;
}

/// The intrinsics that start with `prefix`, as `one` does. Their numbers follow their names' order.
Names intrinsics_around(const std::string& one, const std::string& prefix) {
  const std::unique_ptr<LLVMOpaqueContext, void (*)(LLVMContextRef)> context(LLVMContextCreate(),
                                                                             LLVMContextDispose);
  const std::unique_ptr<LLVMOpaqueModule, void (*)(LLVMModuleRef)> module(
      LLVMModuleCreateWithNameInContext("", context.get()), LLVMDisposeModule);
  Names names;
  const auto add = [&](unsigned id) {
    std::size_t length = 0;
    const std::unique_ptr<char, void (*)(char*)> name(
        LLVMIntrinsicCopyOverloadedName2(module.get(), id, nullptr, 0, &length),
        LLVMDisposeMessage);
    return std::string_view(name.get()).starts_with(prefix) && names.insert(name.get()).second;
  };
  const unsigned start = LLVMLookupIntrinsicID(one.data(), one.size());
  for (unsigned id = start; add(id);) ++id;
  for (unsigned id = start - 1; add(id);) --id;
  return names;
}

/// The line of `assembly` that has the matrix instruction.
std::string matrix_line(const std::string& assembly) {
  const auto line = find_match(assembly, "\tv_s?(mfma|wmma)[^\n]*");
  REQUIRE(line);
  return line->front();
}

ir::Module module_on(std::string_view target, std::string_view keys) {
  return module_for(resolve_one(formatted(R"({{"name": "k", "target": "{}", {}}})", target, keys)));
}

/// The assembly of a user's kernel that consists of `statement`.
std::string assembly_with(const ir::Module& module, std::string_view statement) {
  const std::string kernel = formatted(R"(
extern "C" __attribute__((global)) void user(k::a_frag* a, k::b_frag* b, k::c_frag* c, short* out) {{
  const int lane = __builtin_amdgcn_workitem_id_x();
  {}
}})",
                                       statement);
  return compile_hip(cpp::source_file({{{module}}}, /*with_probes=*/false) + kernel, *module.target,
                     module.wave);
}

TEST_CASE("AMD: each target has the mnemonics that its assembler knows") {
  if (!have_clang()) return;
  const Names all = spellings_on(amd_targets());
  for (const Target* target : amd_targets()) {
    Names ours = spellings_on({target});
    // The assembler takes all of gfx12's there, but the back end cannot select RDNA4's.
    if (target->generation == Generation::gfx125)
      ours.merge(spellings_on({find_target("gfx1200")}));
    INFO(target->name);
    CHECK(differences(ours, assembled_on(*target, all)).empty());
  }
}

TEST_CASE("AMD: the table uses all of LLVM's matrix intrinsics") {
  Names ours;
  for (const Target* target : amd_targets()) {
    for (const Entry& entry : listed(*target)) ours.insert(entry.describe().intrinsic);
  }
  Names theirs;
  for (const char* family : {"mfma", "smfmac", "wmma", "swmmac"}) {
    const std::string prefix = formatted("llvm.amdgcn.{}.", family);
    theirs.merge(intrinsics_around(*ours.lower_bound(prefix), prefix));
  }
  CHECK(differences(ours, theirs).empty());
}

TEST_CASE("AMD: each target has the shared memory that LLVM allows") {
  if (!have_clang()) return;
  const std::string too_much = R"(
@memory = addrspace(3) global [1000000 x i8] poison
define amdgpu_kernel void @kernel() {
  store volatile i8 0, ptr addrspace(3) @memory
  ret void
})";
  for (const Target* target : amd_targets()) {
    INFO(target->name);
    CHECK(has(complaints(*target, "kernel.ll", too_much),
              formatted("exceeds limit ({})", target->shared_bytes)));
  }
}

TEST_CASE("AMD: a form of each row compiles by both routes") {
  if (!have_clang()) return;
  std::mt19937 random(1);
  for (const char* name : {"gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"}) {
    std::vector<Entry> entries = listed(*find_target(name), /*variations=*/true);
    std::ranges::shuffle(entries, random);
    std::set<const Row*> rows;
    std::map<int, std::vector<ir::Module>> by_wave;
    for (const Entry& entry : entries) {
      if (rows.insert(entry.row).second)
        by_wave[entry.form.wave].push_back(module_for(resolve(entry)));
    }
    for (const auto& [wave, modules] : by_wave) {
      for (const Route route : all_values<Route>()) {
        const Compiled code = compile(modules, {.route = route, .binary = false});
        for (const ir::Module& module : modules) {
          INFO(name << " " << module.name << " by " << name_of(route));
          const std::size_t start = code.assembly.find(formatted("\n{}_kernel:", module.name));
          const std::string kernel =
              code.assembly.substr(start, code.assembly.find("s_endpgm", start) - start);
          CHECK(has(kernel, formatted("\t{} ", split(module.summary, "\n").front())));
        }
      }
    }
  }
}

TEST_CASE("AMD: signs, formats, clamps and selectors reach the instruction") {
  if (!have_clang()) return;
  struct Case {
    const char* target;
    const char* keys;
    const char* modifiers;
  };
  const std::vector<Case> cases{
      {"gfx1100", R"("shape": [16, 16, 16], "dtypes": {"a": "u8", "b": "s8"}, "satfinite": true)",
       "neg_lo:[0,1,0] clamp"},
      {"gfx1250", R"("shape": [16, 16, 64], "dtypes": {"a": "s8", "b": "u8"}, "satfinite": true)",
       "] neg_lo:[1,0,0] clamp"},
      {"gfx942", R"("shape": [16, 16, 32], "dtypes": {"a": "f16"},
                    "sparsity": {"pattern": "2:4", "selector": 3})",
       "abid:3"},
      {"gfx1201", R"("shape": [16, 16, 32], "dtypes": {"a": "f16"}, "wave": 64,
                     "sparsity": {"pattern": "2:4", "selector": 3})",
       "index_key:3"},
      {"gfx950", R"("shape": [16, 16, 128], "dtypes": {"a": "e3m2", "b": "e2m1"})",
       "cbsz:3 blgp:4"},
      {"gfx1250", R"("shape": [16, 16, 128], "dtypes": {"a": "e2m3", "b": "e2m1"},
                     "scale": {"a": {"format": "ue8m0", "block": 16},
                               "b": {"format": "ue4m3", "block": 16}})",
       "matrix_a_fmt:MATRIX_FMT_FP6 matrix_b_fmt:MATRIX_FMT_FP4 "
       "matrix_b_scale_fmt:MATRIX_SCALE_FMT_E4M3"},
  };
  for (const Case& each : cases) {
    for (const Route route : all_values<Route>()) {
      const std::string line = matrix_line(
          compile({module_on(each.target, each.keys)}, {.route = route, .binary = false}).assembly);
      INFO(line << " by " << name_of(route));
      CHECK(has(line, each.modifiers));
    }
  }
}

TEST_CASE("AMD: template arguments reach the instruction") {
  if (!have_clang()) return;
  const ir::Module blocks = module_on("gfx942", R"("instruction": "v_mfma_f32_4x4x4_16b_f16")");
  CHECK(has(
      matrix_line(assembly_with(blocks, "k::mma<2, 3, 1>(c[lane], a[lane], b[lane], c[lane]);")),
      "cbsz:2 abid:3 blgp:1"));

  const ir::Module halves = module_on("gfx1100", R"("instruction": "v_wmma_f16_16x16x16_f16")");
  const std::string high = assembly_with(
      halves, "k::d_frag d; k::mma<1>(d, a[lane], b[lane], c[lane]); k::store<1>(d, out, 16);");
  CHECK(has(matrix_line(high), "op_sel:[0,0,1]"));
  CHECK(has(high, "global_store_d16_hi_b16"));
  CHECK_FALSE(has(high, "global_store_b16"));
}

TEST_CASE("AMD: gfx1250's 8-bit SWMMAC gets all 64 bits of its indices") {
  if (!have_clang()) return;
  const ir::Module module =
      module_on("gfx1250", R"("instruction": "v_swmmac_f32_16x16x128_fp8_fp8")");
  const std::string assembly = assembly_with(
      module, "k::mma(c[lane], a[lane], b[lane], c[lane], ((k::metadata_frag*)out)[lane]);");
  const auto indices = find_match(matrix_line(assembly), "v\\[[0-9:]+\\]$");
  REQUIRE(indices);
  CHECK(has(assembly, "global_load_b64 " + indices->front()));
}

}  // namespace
}  // namespace mmagen::testing
