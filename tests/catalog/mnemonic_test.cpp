// The names under which people know an instruction, against ptxas, LLVM and clang.
#include "testing.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

Resolution named(std::string_view target, std::string_view name, std::string_view more = "") {
  return resolve_one(formatted(R"({{"target": "{}", "instruction": "{}"{}}})", target, name, more));
}

/// Or why there is none.
std::string mnemonic_of(const Resolution& resolution) {
  const Impossible* impossible = resolution.impossible();
  return impossible != nullptr ? to_text(impossible->why) : resolution.instruction().mnemonic;
}

/// `mnemonic` with each of its qualifiers moved to each other place.
std::vector<std::string> reorderings_of(const std::string& mnemonic) {
  const std::vector<std::string> words = split(mnemonic, ".");
  std::vector<std::string> all;
  for (std::ptrdiff_t from = 1; from < std::ssize(words); ++from) {
    for (std::ptrdiff_t to = 1; to < std::ssize(words); ++to) {
      std::vector<std::string> moved = words;
      moved.erase(moved.begin() + from);
      moved.insert(moved.begin() + to, *(words.begin() + from));
      add_once(all, join(moved, "."));
    }
  }
  return all;
}

/// Those that ptxas takes with `operands`.
std::vector<std::string> taken_by_ptxas(std::vector<std::string> mnemonics,
                                        std::string_view operands, const Target& target) {
  for (;;) {
    const ScratchFolder folder;
    std::string ptx = formatted(
        ".version 8.8\n.target {}\n.address_size 64\n"
        ".entry k() {{ .reg .b32 r; .reg .b64 l; .reg .pred p;\n",
        target);
    constexpr std::size_t first_line = 5;
    for (const std::string& each : mnemonics) ptx += formatted("{} {};\n", each, operands);
    const Finished run =
        run_program({find_cuda_tool("ptxas", target, {8, 8}), "-O0", "-arch=" + target.name,
                     folder.write("all.ptx", ptx + "ret; }\n"), "-o", folder.path("cubin")});
    if (run.status == 0) return mnemonics;
    std::vector<std::string> rest;
    for (std::size_t i = 0; i < mnemonics.size(); ++i) {
      if (!find_match(run.errors, formatted("line {}; (error|fatal)", first_line + i)))
        rest.push_back(mnemonics[i]);
    }
    REQUIRE(rest.size() < mnemonics.size());
    mnemonics = rest;
  }
}

TEST_CASE("a mnemonic may have its qualifiers in each order that ptxas takes") {
  const std::string warp = "{r,r,r,r}, {r,r,r,r}, {r,r}, {r,r,r,r}";
  const std::vector<std::array<std::string, 3>> cases{
      {"sm_80", "mma.sync.aligned.m16n8k32.row.col.satfinite.s32.s8.s8.s32", warp},
      {"sm_80", "mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc", warp},
      {"sm_80", "mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32",
       "{r,r,r,r}, {r,r}, {r,r}, {r,r,r,r}, r, 0"},
      {"sm_80", "wmma.mma.xor.popc.sync.aligned.row.col.m8n8k128.s32.b1.b1.s32",
       "{r,r}, {r}, {r}, {r,r}"},
      {"sm_90a", "wgmma.mma_async.sp.sync.aligned.m64n8k64.satfinite.s32.u8.u8",
       "{r,r,r,r}, l, l, r, 0, p"},
      {"sm_100a", "tcgen05.mma.sp.cta_group::1.kind::mxf4nvf4.block_scale.block16",
       "[r], l, l, [r], r, [r], [r], p"},
      {"sm_120a",
       "mma.sync.aligned.m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1."
       "f32.ue4m3",
       warp + ", r, {0,0}, r, {0,0}"}};
  for (const auto& [name, mnemonic, operands] : cases) {
    const Target& target = *find_target(name);
    if (!can_compile_for(target, {8, 8})) continue;
    const std::vector<std::string> taken =
        taken_by_ptxas(reorderings_of(mnemonic), operands, target);
    CHECK(taken.size() > 10);
    for (const std::string& spelling : taken) {
      INFO(spelling);
      CHECK(mnemonic_of(named(name, spelling)) == mnemonic);
    }
  }
}

TEST_CASE("the order of a mnemonic's types and layouts counts, and so does each qualifier") {
  CHECK(named("sm_80", "mma.u8.sync.aligned.m16n8k32.row.col.s32.s8.s32").impossible() != nullptr);
  CHECK(named("sm_80", "mma.sync.aligned.m16n8k32.col.row.s32.s8.s8.s32").impossible() != nullptr);
  CHECK(named("sm_80", "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32.x").impossible() !=
        nullptr);
  CHECK(mnemonic_of(named("sm_80", "mma.s32.u8.s8.s32.sync.aligned.m16n8k32.row.col")) ==
        "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32");
}

TEST_CASE("each intrinsic and builtin that mmagen calls names its instruction") {
  for (const char* name : {"sm_80", "sm_100a", "sm_120a", "gfx90a", "gfx942", "gfx950", "gfx1151",
                           "gfx1201", "gfx1250"}) {
    for (const Entry& entry : listed(*find_target(name))) {
      const Instruction instruction = entry.describe();
      const Form& form = entry.form;
      // The unscaled MFMA has only the scaled one's intrinsic.
      if (form.family == Family::mfma && form.kind == Kind::f8f6f4 && !is_scaled(form)) continue;
      const std::string arguments =
          form.family != Family::tcgen05
              ? ""
              : formatted(R"(, "kind": "{}", "cta_group": {})", form.kind, form.cta_group);
      for (const std::string& function : {instruction.intrinsic, instruction.builtin}) {
        if (function.empty()) continue;
        INFO(name << " " << function);
        const Resolution resolution = named(name, function, arguments);
        REQUIRE(mnemonic_of(resolution) == instruction.mnemonic);
        if (function == instruction.builtin) CHECK(resolution.instruction().form.wave == form.wave);
      }
    }
  }
}

TEST_CASE("the names in compilers' and libraries' sources select their instructions") {
  const std::vector<std::array<std::string, 3>> cases{
      {"sm_80", "@llvm.nvvm.mma.m16n8k16.row.col.bf16",
       "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"},
      {"sm_120a", "llvm.nvvm.mma.block.scale.m16n8k64.row.col.mxf4.f32.e2m1.e2m1.f32.ue8m0",
       "kind::mxf4.block_scale.scale_vec::2X"},
      {"sm_100a", "llvm.nvvm.tcgen05.mma.sp.tensor.mxf4.block_scale",
       "tcgen05.mma.sp.cta_group::1.kind::mxf4.block_scale"},
      {"sm_100a", "tcgen05.mma.cta_group::2.kind::tf32.collector::a::discard",
       "tcgen05.mma.cta_group::2.kind::tf32"},
      {"sm_90a", "wgmma.mma_async.sync.m64n8k16.f32.bf16.bf16", "aligned.m64n8k16.f32.bf16.bf16"},
      {"sm_80", "__hmma_m32n8k16_mma_f32f16", "row.col.m32n8k16.f32.f16"},
      {"sm_80", "__imma_m8n8k32_mma_u4", "m8n8k32.s32.u4.u4.s32"},
      {"sm_80", "__bmma_m8n8k128_mma_and_popc_b1", "wmma.mma.and.popc"},
      {"sm_80", "__dmma_m8n8k4_mma_f64", "wmma.mma.sync.aligned.row.col.m8n8k4.f64"},
      {"sm_80", "__mma_bf16_m16n16k16_mma_f32", "m16n16k16.f32.bf16.bf16.f32"},
      {"sm_80", "__mma_tf32_m16n16k8_mma_f32", "m16n16k8.f32.tf32.tf32.f32"},
      {"gfx1100", "__builtin_amdgcn_wmma_bf16_16x16x16_bf16_w32", "v_wmma_bf16_16x16x16_bf16"}};
  for (const auto& [target, name, part] : cases) {
    INFO(name);
    const Resolution resolution = named(target, name);
    REQUIRE(resolution.impossible() == nullptr);
    CHECK(has(mnemonic_of(resolution), part));
  }
  CHECK(has(mnemonic_of(named("sm_80", "__imma_m16n16k16_mma_s8",
                              R"(, "layout": {"a": "col"}, "satfinite": true)")),
            "col.col.m16n16k16.s32.s8.s8.s32.satfinite"));
}

TEST_CASE("the suffixes of AMD's functions choose the wave and the formats") {
  const auto form = [](const char* target, const std::string& name) {
    return named(target, "llvm.amdgcn." + name).instruction().form;
  };
  CHECK(form("gfx1100", "wmma.f16.16x16x16.f16.v16f16.v16f16").wave == 32);
  CHECK(form("gfx1100", "wmma.f16.16x16x16.f16.v8f16.v16f16").wave == 64);
  CHECK(form("gfx1201", "wmma.f16.16x16x16.f16.v8f16.v8f16").wave == 32);
  CHECK(form("gfx1201", "swmmac.i32.16x16x32.iu8.v4i32.i32.v2i32.i16").wave == 64);
  const Form mixed = form("gfx950", "mfma.scale.f32.16x16x128.f8f6f4.v8i32.v4i32");
  CHECK((mixed.a == Element::e4m3 && mixed.b == Element::e2m1));
  // RDNA4's builtin takes other fragments than RDNA3's instruction of that name.
  const Resolution other = named("gfx1100", "__builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12");
  REQUIRE(other.impossible() != nullptr);
  CHECK(other.impossible()->nearest_instruction == "v_wmma_f32_16x16x16_bf16");
}

}  // namespace
}  // namespace mmagen::testing
