// The header of specs/ggml_tiles.json, and the adapter on it.
#include "emit/compilers.hpp"
#include "toolchain/external.hpp"

namespace mmagen::testing {
namespace {

const std::string& ggml_header() {
  static const std::string text =
      mmagen({"--spec", source_path("specs/ggml_tiles.json"), "--emit", "cuda"}).output;
  return text;
}

std::string user_source() {
  const std::string adapter = replace_all(
      replace_all(replace_all(source_text("examples/ggml/mma.cuh"), "#include \"common.cuh\"", ""),
                  "#pragma once", ""),
      "#include \"ggml_tiles.hpp\"", ggml_header());
  return replace_all(source_text("tests/emit/ggml_user.cu"), "#include \"mma.cuh\"", adapter);
}

TEST_CASE("ggml's header is small enough to vendor, and has nothing of GNU's for MSVC") {
  const std::string& header = ggml_header();
  CHECK(std::ranges::count(header, '\n') < 6000);
  CHECK(header.size() < 300'000);
  const ScratchFolder folder;
  for (const char* name : {"stdint.h", "stdio.h", "stdlib.h", "string.h"})
    std::ignore = folder.write(name, "");
  const auto for_msvc = [&](Flags flags) {
    flags.insert(flags.begin(), {host_compiler(), "-E", "-P", "-undef", "-nostdinc", "-I",
                                 folder.path(""), "-D_MSC_VER=1940", "-x", "c++", "-"});
    return run_program(flags, header).output;
  };
  for (const Flags& pass : {Flags{}, {"-D__CUDACC__"}, {"-D__CUDACC__", "-D__CUDA_ARCH__=800"}}) {
    const std::string text = for_msvc(pass);
    CHECK(has(text, "namespace nvfp4_16x8x64"));
    for (const char* gnu : {"__attribute__", "__builtin_memcpy", "__builtin_trap"})
      CHECK_FALSE(has(text, gnu));
  }
}

TEST_CASE("ggml's interface reaches each vendor's instructions through the adapter") {
  const std::string source = user_source();
  for (const auto& [name, instructions] : std::vector<std::pair<std::string, Flags>>{
           {"sm_75", {"m8n8k16.row.col.s32", "m16n8k8.row.col.f16", "movmatrix", "x4.trans"}},
           {"sm_120a",
            {"m16n8k16.row.col.s32", "m16n8k32.row.col.s32", "kind::mxf4.", "kind::mxf4nvf4",
             "f16.f16.f16.f16", "movmatrix", "x4.trans"}},
           {"gfx942", {"v_mfma_i32_16x16x32_i8", "v_mfma_f32_16x16x16_f16", "ds_read_b64"}},
           {"gfx1151", {"v_wmma_i32_16x16x16_iu8", "v_wmma_f16_16x16x16_f16", "ds_load_b128"}}}) {
    const Target& target = *find_target(name);
    if (!can_compile_for(target)) continue;
    const std::string code = target.vendor() == Vendor::amd
                                 ? compile_hip(source, target, target.waves.front())
                                 : compile_cuda(source, target, {});
    INFO(name);
    for (const std::string& instruction : instructions) check_says(code, instruction);
    for (const char* slow : {"trap", "ds_read_u8", "ds_load_u8"}) CHECK_FALSE(has(code, slow));
  }
}

// Each of these changes the code of ggml's attention, whose registers decide its grid and its bits.
TEST_CASE("the adapter has ggml's generic addresses, roundings and words summed in place") {
  const Target& target = *find_target("sm_90");
  if (!can_compile_for(target)) return;
  const std::string code = compile_cuda(user_source(), target, {});
  for (const char* text : {"m8n8.x2.b16", "m8n8.x4.b16", "m8n8.x4.trans.b16", "cvt.rn.f16.f32",
                           ".f32.f16.f16.f32 {%r"})
    check_says(code, text);
  for (const char* text : {".shared.b16 {", "%laneid", "cvt.rn.f16x2", ".f32 {%f", "trap"})
    CHECK_FALSE(has(code, text));
  CHECK_FALSE(has(ggml_header(), "\"r\"(c.regs["));
}

}  // namespace
}  // namespace mmagen::testing
