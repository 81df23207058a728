// mlir-opt accepts ops that it does not know, so the MLIR goes all the way through llc.
#include <set>

#include "generate/artifact.hpp"
#include "harness/data/random.hpp"
#include "support/system/files.hpp"
#include "testing.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

using Words = std::multiset<std::string>;

bool have_mlir() {
  return have_tool([] {
    for (const char* name : {"mlir-opt", "mlir-translate", "llc"}) find_llvm_tool(name);
  });
}

/// Does what the file's first lines say.
std::string assembly_of(const std::string& text) {
  const ScratchFolder folder;
  std::string input = folder.write("in.mlir", text);
  if (has(text, "mlir-opt --convert-nvvm-to-llvm |")) {
    run_tool({find_llvm_tool("mlir-opt"), "--convert-nvvm-to-llvm", input, "-o",
              folder.path("converted.mlir")});
    input = folder.path("converted.mlir");
  }
  run_tool(
      {find_llvm_tool("mlir-translate"), "--mlir-to-llvmir", input, "-o", folder.path("in.ll")});
  std::vector<std::string> llc =
      split(present(find_match(text.substr(0, 1000), "Compile with: llc ([^\n]*)"))[1], " ");
  llc.insert(llc.begin(),
             {find_llvm_tool("llc"), folder.path("in.ll"), "-o", folder.path("out.s")});
  run_tool(llc);
  return folder.read("out.s");
}

bool is_product(std::string_view word) {
  constexpr auto stems = names("mma.s", "wmma.mma.", "wgmma.mma_async.", "tcgen05.mma.", "v_mfma_",
                               "v_smfmac_", "v_wmma_", "v_swmmac_");
  return std::ranges::any_of(stems, [&](std::string_view stem) { return word.starts_with(stem); });
}

/// The qualifiers, in any order, and the constant operands, in theirs. Registers are left out.
Words skeleton_of(const std::vector<std::string>& words) {
  Words skeleton;
  for (const std::string& qualifier : split(words.front(), ".")) skeleton.insert(qualifier);
  std::string constants;
  for (const std::string& word : words) {
    const bool is_register = word == "p" || word == "keep_d" ||
                             find_match(word, R"(^(\[?%|[vas]([0-9]|\[)))").has_value();
    if (&word != &words.front() && !is_register) constants += " " + word;
  }
  skeleton.insert(constants);
  return skeleton;
}

/// Of each matrix instruction, in order.
std::vector<Words> products_in(const std::string& assembly, Vendor vendor) {
  std::vector<Words> products;
  // A PTX statement may span lines.
  for (const std::string& statement : split(assembly, vendor == Vendor::amd ? "\n" : ";")) {
    std::vector<std::string> words = split(statement, " \t\n,{}");
    words.erase(words.begin(), std::ranges::find_if(words, is_product));
    if (!words.empty()) products.push_back(skeleton_of(words));
  }
  return products;
}

/// The MLIR must give the mnemonic of the catalog, with the constants that LLVM IR gives it.
void check_rows(const std::vector<Entry>& entries) {
  std::vector<ir::Module> modules;
  for (const Entry& entry : entries) {
    Resolution resolution = resolve(entry);
    resolution.spec.name = formatted("row{}", modules.size());
    modules.push_back(module_for(resolution));
  }
  const Vendor vendor = entries.front().target->vendor();
  const std::vector<Words> found = products_in(assembly_of(mlir_for(modules)), vendor);
  const std::vector<Words> expected =
      products_in(compile(modules, {.binary = false}).assembly, vendor);
  REQUIRE(found.size() == entries.size());
  REQUIRE(expected.size() == entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::string mnemonic = entries[i].describe().mnemonic;
    INFO(formatted("{} on {}", mnemonic, *entries[i].target));
    CHECK(found[i] == expected[i]);
    for (const std::string& qualifier : split(mnemonic, ".")) CHECK(found[i].contains(qualifier));
  }
}

/// A seeded choice of `count` rows from each of the target's groups, for each width of D.
std::vector<Entry> sample_of(const Target& target, std::size_t count) {
  std::map<std::pair<std::string, int>, std::vector<Entry>> groups;
  for (const Entry& entry : listed(target, /*variations=*/true))
    groups[{entry.group->name, bits_of(entry.form.d)}].push_back(entry);
  Random random(1);
  std::vector<Entry> sample;
  for (const auto& [key, rows] : groups)
    std::ranges::copy(random.sample(rows, count), std::back_inserter(sample));
  return sample;
}

constexpr auto targets = names("sm_75", "sm_90a", "sm_100a", "sm_120a", "gfx908", "gfx942",
                               "gfx950", "gfx1100", "gfx1200", "gfx1250");

TEST_CASE("mlir: a sample of every group compiles to its instruction") {
  if (!have_mlir()) return;
  std::set<std::string> covered;
  for (const std::string_view name : targets) {
    const std::vector<Entry> sample = sample_of(*find_target(name), 4);
    check_rows(sample);
    for (const Entry& entry : sample) covered.insert(entry.group->name);
  }
  for (const Group& group : all_groups()) CHECK(covered.contains(group.name));
}

// Hidden, since it takes minutes: `mmagen_tests [mlir-sweep]`, with `-c TARGET` for one.
TEST_CASE("mlir sweep: every row of ten targets compiles to its instruction", "[.mlir-sweep]") {
  if (!have_mlir()) return;
  for (const std::string_view name : targets) {
    const Target& target = *find_target(name);
    SECTION(target.name) { check_rows(listed(target, target.vendor() == Vendor::amd)); }
  }
}

std::string mlir_of(const std::string& spec) {
  return generate(resolve_all(spec), ArtifactKind::mlir).content;
}

TEST_CASE("mlir: uses the dialect's op where it works") {
  const std::map<std::string, std::string> ops{
      {"mma_f16", "nvvm.mma.sync"},          {"mma_sparse_f16", "nvvm.mma.sp.sync"},
      {"mma_mxfp4", "nvvm.mma.block_scale"}, {"wgmma_bf16", "nvvm.wgmma.mma_async"},
      {"mfma_f16", "rocdl.mfma."},           {"smfmac_f16", "rocdl.smfmac."}};
  for (const auto& [name, op] : ops) {
    INFO(name);
    const Resolution first = resolve_all(source_text("specs/" + name + ".json")).front();
    const std::string text = generate({first}, ArtifactKind::mlir).content;
    CHECK(has(text, " = " + op));
    CHECK_FALSE(has(text, "MLIR 22"));
  }
}

TEST_CASE("mlir: says why it uses an intrinsic or inline asm") {
  const std::string fp8 = mlir_of(
      R"({"target": "sm_89", "shape": {"m": 16, "n": 8, "k": 32}, "dtypes": {"a": "e4m3"}})");
  CHECK(find_match(fp8, "// MLIR 22's nvvm.mma.sync [^\n]*\n *%d = llvm.call_intrinsic"));
  const std::string rounded = mlir_of(
      R"({"target": "sm_80", "shape": {"m": 8, "n": 8, "k": 4}, "dtypes": {"a": "f64"},
          "rounding": "rz"})");
  CHECK(find_match(rounded, "// NVVM's ops need an intrinsic[^\n]*\n *%d = llvm.inline_asm"));
}

// The ISA's instruction descriptor: D's type at bit 4, A's at 7, B's at 10, N / 8 at 17 and M / 16
// at 24. The code of f32, and of bf16, is 1.
TEST_CASE("mlir: tcgen05 gets its instruction descriptor from the spec") {
  const std::string text = mlir_of(
      R"({"target": "sm_100a", "shape": {"m": 128, "n": 64, "k": 16}, "dtypes": {"a": "bf16"}})");
  constexpr int descriptor = 1 << 4 | 1 << 7 | 1 << 10 | 64 / 8 << 17 | 128 / 16 << 24;
  CHECK(has(text, formatted("%descriptor = llvm.mlir.constant({:#x} : i32)", descriptor)));
  CHECK(has(text, "nvvm.tcgen05.mma %d, %a, %b, %descriptor, %accumulate"));
}

TEST_CASE("mlir: SWMMAC's selector becomes its index_key") {
  if (!have_mlir()) return;
  const std::string text = mlir_of(
      R"({"target": "gfx1200", "shape": {"m": 16, "n": 16, "k": 32}, "dtypes": {"a": "f16"},
          "sparsity": {"pattern": "2:4", "selector": 1}})");
  CHECK(find_match(assembly_of(text), "v_swmmac_f32_16x16x32_f16 [^\n]* index_key:1"));
}

TEST_CASE("mlir: is chosen by the extension, for one target and for op mma") {
  const ScratchFolder folder;
  const std::string spec = source_path("specs/mma_f16.json");
  REQUIRE(mmagen({"--spec", spec, "--target", "sm_80", "-o", folder.path("x.mlir")}).status == 0);
  CHECK(has(folder.read("x.mlir"), "llvm.func @"));
  CHECK(mmagen({"--spec", spec, "--target", "sm_80,sm_90", "--emit", "mlir"}).status == 2);
  CHECK(mmagen({"--spec", spec, "--target", "sm_80", "--emit", "mlir", "--via", "llvm"}).status ==
        2);
  CHECK(mmagen({"--spec", source_path("specs/gemm_f16.json"), "--emit", "mlir"}).status == 2);
}

}  // namespace
}  // namespace mmagen::testing
