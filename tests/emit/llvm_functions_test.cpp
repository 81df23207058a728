// An mma's LLVM IR has its header's functions, for a user's IR to call.
#include "emit/linking.hpp"
#include "generate/artifact.hpp"
#include "toolchain/external.hpp"

namespace mmagen::testing {
namespace {

std::string ir_of(const std::string& json) {
  return generate(resolve_all(json), ArtifactKind::llvm).content;
}

/// The names of what the IR defines, with spaces.
std::string symbols_in(const std::string& ir) {
  std::vector<std::string> symbols;
  for (const std::string& line : split(ir, "\n")) {
    if (line.starts_with("define ")) symbols.push_back(present(find_match(line, "@([^(]*)"))[1]);
  }
  std::ranges::sort(symbols);
  return join(symbols, " ");
}

TEST_CASE("llvm functions: they have the names that the manual gives") {
  CHECK(symbols_in(ir_of(R"({"name": "sp", "target": "sm_80", "shape": [16, 8, 32],
                             "dtypes": {"a": "f16"}, "sparsity": "2:4"})")) ==
        "sp_compress sp_kernel sp_load_a_frag sp_load_aligned_a_frag sp_load_aligned_b_frag "
        "sp_load_aligned_c_frag sp_load_b_frag sp_load_c_frag sp_load_metadata_frag sp_mma "
        "sp_store_aligned_c_frag sp_store_c_frag");
  CHECK(
      symbols_in(ir_of(
          R"({"name": "wg", "target": "sm_90a", "shape": [64, 8, 16], "dtypes": {"a": "f16"}})")) ==
      "wg_a_descriptor wg_a_offset wg_b_descriptor wg_b_offset wg_kernel wg_load_a_tile "
      "wg_load_aligned_c_frag wg_load_b_tile wg_load_c_frag wg_mma wg_store_aligned_c_frag "
      "wg_store_c_frag wg_wgmma wg_wgmma_commit wg_wgmma_fence wg_wgmma_wait");
}

TEST_CASE("llvm functions: a row of every group has all of its header's, and they compile") {
  if (!have_llvm_tools()) return;
  for (const char* name : {"sm_90a", "sm_100a", "sm_120a", "gfx950", "gfx1100", "gfx1250"}) {
    INFO(name);
    const Target& target = *find_target(name);
    const std::vector<Resolution> rows = rows_of_each_group(target, 1);
    std::size_t functions = 0;
    for (const Resolution& row : rows) functions += module_for(row).functions.size();
    const std::string ir = generate(rows, ArtifactKind::llvm).content;
    CHECK(split(symbols_in(ir), " ").size() == functions + rows.size());
    CHECK(has(through("llc", llc_options(ir), ir), "row0_mma"));
  }
}

TEST_CASE("llvm functions: a caller of them compiles to what the spec's own kernel is") {
  const Target& target = *find_target("sm_80");
  if (!have_llvm_tools() || !can_compile_for(target)) return;
  const std::string ptx = linked_assembly(
      ir_of(R"({"name": "qk", "target": "sm_80", "shape": [16, 8, 16], "dtypes": {"a": "f16"}})"),
      R"(
    declare void @qk_load_a_frag(ptr, ptr, i64) convergent
    declare void @qk_load_b_frag(ptr, ptr, i64) convergent
    declare void @qk_load_c_frag(ptr, ptr, i64) convergent
    declare void @qk_mma(ptr, ptr, ptr, ptr) convergent
    declare void @qk_store_c_frag(ptr, ptr, i64) convergent
    define ptx_kernel void @user(ptr %A, ptr %B, ptr %C, ptr %D) convergent {
      %a = alloca [4 x i32]
      %b = alloca [2 x i32]
      %c = alloca [4 x float]
      call void @qk_load_a_frag(ptr %a, ptr %A, i64 16)
      call void @qk_load_b_frag(ptr %b, ptr %B, i64 16)
      call void @qk_load_c_frag(ptr %c, ptr %C, i64 8)
      call void @qk_mma(ptr %c, ptr %a, ptr %b, ptr %c)
      call void @qk_store_c_frag(ptr %c, ptr %D, i64 8)
      ret void
    })");
  const auto work_of = [&](const std::string& kernel) {
    const std::size_t start = ptx.find(".entry " + kernel);
    std::vector<std::string> words =
        split(ptx.substr(start, ptx.find("\n}\n", start) - start), " \t\n");
    std::erase_if(words,
                  [](const auto& word) { return !find_match(word, "^(ld|st|mma|call)\\."); });
    std::ranges::sort(words);
    return words;
  };
  CHECK(contains(work_of("user"), "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"));
  CHECK(work_of("user") == work_of("qk_kernel"));
  check_none_is_slow(assemble_ptx(ptx, target, {}).reports);
}

TEST_CASE("llvm functions: two specs that would define one name are refused") {
  constexpr std::string_view pair =
      R"("target": "sm_100a", "shape": [256, 32, 16], "dtypes": {"a": "f16"}, "cta_group": 2)";
  const auto [status, message] = failure_of(
      [&] { ir_of(formatted(R"([{{"name": "x", {0}}}, {{"name": "x_fence", {0}}}])", pair)); });
  CHECK(status == Exit::refused);
  CHECK(has(message, "both define x_fence_barrier_init"));
}

}  // namespace
}  // namespace mmagen::testing
