#include <nlohmann/json.hpp>
#include <set>

#include "spec/write.hpp"
#include "support/system/files.hpp"
#include "testing.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

std::vector<Entry> tcgen05_rows(const Target& target, bool variations = false) {
  std::vector<Entry> entries = listed(target, variations);
  std::erase_if(entries, [](const Entry& entry) { return entry.form.family != Family::tcgen05; });
  return entries;
}

/// Every combination of qualifiers, valid or not.
std::vector<std::string> all_spellings() {
  std::vector<std::string> kinds{"f16", "tf32", "f8f6f4", "i8"};
  for (const char* kind : {"mxf8f6f4", "mxf4", "mxf4nvf4"}) {
    for (const char* size :
         {"", ".block16", ".block32", ".scale_vec::1X", ".scale_vec::2X", ".scale_vec::4X"})
      kinds.push_back(formatted("{}.block_scale{}", kind, size));
  }
  std::vector<std::string> spellings;
  for (const char* mode : {"", ".sp", ".ws", ".ws.sp"}) {
    for (const int cta_group : {1, 2}) {
      for (const std::string& kind : kinds)
        spellings.push_back(
            formatted("tcgen05.mma{}.cta_group::{}.kind::{}", mode, cta_group, kind));
    }
  }
  return spellings;
}

std::string ptx_using(const std::vector<std::string>& spellings, const Target& target) {
  std::string text = formatted(".version 9.0\n.target {}\n.address_size 64\n", target);
  for (std::size_t i = 0; i < spellings.size(); ++i) {
    text += formatted(
        ".entry k{}() {{ .reg .b32 r; .reg .b64 l; .reg .pred p; {} [r], l, l, {}r, {}p; ret; }}\n",
        i, spellings[i], has(spellings[i], ".sp") ? "[r], " : "",
        has(spellings[i], "block_scale") ? "[r], [r], " : "");
  }
  return text;
}

/// ptxas names the line of each spelling that it refuses.
std::set<std::string> spellings_that_ptxas_takes(const Target& target) {
  constexpr std::size_t first_line = 4;
  const std::vector<std::string> all = all_spellings();
  const ScratchFolder folder;
  const auto assemble = [&](const std::vector<std::string>& spellings) {
    return run_program({find_cuda_tool("ptxas", target, {9, 0}), "-arch=" + target.name,
                        folder.write("all.ptx", ptx_using(spellings, target)), "-o",
                        folder.path("cubin")});
  };
  const std::string complaints = assemble(all).errors;
  std::vector<std::string> taken;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!has(complaints, formatted("line {}; error", first_line + i))) taken.push_back(all[i]);
  }
  CHECK(assemble(taken).status == 0);
  return {taken.begin(), taken.end()};
}

TEST_CASE("tcgen05 has exactly the spellings that ptxas takes") {
  for (const char* name : {"sm_90a", "sm_100", "sm_100f", "sm_100a", "sm_103f", "sm_103a",
                           "sm_110f", "sm_110a", "sm_120a"}) {
    INFO(name);
    const Target& target = *find_target(name);
    if (!can_compile_for(target, {9, 0})) continue;
    std::set<std::string> in_table;
    for (const Entry& entry : tcgen05_rows(target)) {
      const Instruction instruction = entry.describe();
      in_table.insert(instruction.mnemonic);
      in_table.insert(instruction.aliases.begin(), instruction.aliases.end());
    }
    std::set<std::string> resolved;
    for (const std::string& spelling : all_spellings()) {
      const std::string spec =
          formatted(R"({{"target": "{}", "instruction": "{}"}})", name, spelling);
      if (resolve_one(spec).impossible() == nullptr) resolved.insert(spelling);
    }
    CHECK(in_table == spellings_that_ptxas_takes(target));
    CHECK(in_table == resolved);
  }
}

TEST_CASE("a tcgen05 form's spec selects that form") {
  const std::vector<Entry> entries = tcgen05_rows(*find_target("sm_103a"), /*variations=*/true);
  REQUIRE(entries.size() > 5000);
  for (std::size_t i = 0; i < entries.size(); i += 7) {
    const std::string spec = to_json(resolve(entries[i]).spec).dump();
    INFO(spec);
    const Resolution again = resolve_one(spec);
    REQUIRE(again.impossible() == nullptr);
    CHECK((again.instruction().form == entries[i].form));
  }
}

TEST_CASE("tcgen05 refuses what the PTX ISA's tables lack, and offers a spec that passes") {
  const std::string mxfp4 = R"("dtypes": {"a": "e2m1"}, "scale": {"format": "ue8m0", "block": 32})";
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("shape": [16, 8, 64], )" + mxfp4, "tcgen05"},
      {R"("shape": [256, 64, 96], "cta_group": 2, )" + mxfp4, "sm_103a"},
      {R"("shape": [128, 40, 32], "dtypes": {"a": "s8"})", "32 and 48"},
      {R"("shape": [256, 24, 16], "dtypes": {"a": "f16"}, "cta_group": 2)", "16 and 32"},
      {R"("shape": [32, 256, 32], "dtypes": {"a": "f16"}, "sparsity": "2:4", "weight_stationary": true)",
       "64 or 128"},
      {R"("shape": [128, 8, 16], "dtypes": {"a": "bf16", "d": "f16"})", "only in f32"},
      {R"("shape": [128, 8, 32], "dtypes": {"a": "e4m3"}, "layout": {"b": "row"})",
       "multiple of 16"},
      {R"("shape": [128, 8, 32], "dtypes": {"a": "e2m1"}, "layout": {"a": "col"})",
       "cannot transpose"},
      {R"("shape": [128, 8, 8], "dtypes": {"a": "tf32"}, "layout": {"a": "col"}, "swizzle": "64")",
       "128-byte"},
      {R"("shape": [128, 8, 16], "dtypes": {"a": "f16"}, "layout": {"a": "col"}, "a_from": "tensor")",
       "must be row"},
      {R"("shape": [128, 64, 32], "dtypes": {"a": "bf16"}, "sparsity": "2:4", "swizzle": 32)",
       "its swizzle must be"},
  };
  for (const auto& [keys, words] : cases) {
    INFO(keys);
    const Resolution resolution = resolve_one(formatted(R"({{"target": "sm_100a", {}}})", keys));
    const Impossible* refusal = resolution.impossible();
    REQUIRE(refusal != nullptr);
    INFO(refusal->why.message);
    CHECK(has(refusal->why.message, words));
    CHECK(refusal->nearest_instruction.starts_with("tcgen05"));
    CHECK(resolve_one(to_json(refusal->nearest).dump()).impossible() == nullptr);
  }
}

TEST_CASE("tcgen05 confirms the forms that NumSim got exactly, and lacks those that it got wrong") {
  std::map<std::string, Entry> entries;
  for (const char* name : {"sm_100a", "sm_103a"}) {
    for (const Entry& entry : tcgen05_rows(*find_target(name), /*variations=*/true)) {
      const Request request = request_naming(entry.form, *entry.target);
      entries.emplace(name + default_name(Op::mma, request), entry);
    }
  }
  std::map<std::string, int> verdicts;
  for (const std::string& line : split(source_text("tests/catalog/tcgen05_numsim.txt"), "\n")) {
    if (line.starts_with('#')) continue;
    INFO(line);
    const std::vector<std::string> words = split(line, " ");
    const auto entry = entries.find(formatted("{}tcgen05_{}", words[1], words[2]));
    REQUIRE((entry != entries.end()) == (words[0] == "exact"));
    if (entry != entries.end()) CHECK(entry->second.describe().unconfirmed.empty());
    ++verdicts[words[0]];
  }
  CHECK(verdicts == std::map<std::string, int>{{"exact", 288}, {"wrong", 29}});
}

TEST_CASE("tcgen05 marks what CUTLASS forbids and what NumSim did not run") {
  const std::string f16 = R"("dtypes": {"a": "f16"}, )";
  const std::string from_tensor = R"("a_from": "tensor")";
  const std::string pair = R"(, "cta_group": 2)";
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"([128, 8, 16], )" + f16 + from_tensor, "CUTLASS"},
      {R"([128, 40, 16], )" + f16 + from_tensor, "CUTLASS"},
      {R"([256, 16, 16], )" + f16 + from_tensor + pair, "CUTLASS"},
      {R"([128, 48, 16], )" + f16 + from_tensor + pair, "CUTLASS"},
      {R"([128, 24, 32], "dtypes": {"a": "s8"})", "CUTLASS"},
      {R"([256, 48, 64], "dtypes": {"a": "e4m3"}, "sparsity": "2:4")" + pair, "CUTLASS"},
      {R"([64, 64, 64], "dtypes": {"a": "s8"}, "sparsity": "2:4")", "the metadata"},
      {R"([64, 64, 32], "dtypes": {"a": "e2m1"}, )" + from_tensor, "A in tensor memory"},
      {R"([128, 64, 64], "dtypes": {"a": "nvfp4"})" + pair, "B's scales"},
      {R"([64, 8, 16], )" + f16 + from_tensor, ""},
      {R"([128, 16, 16], )" + f16 + from_tensor, ""},
      {R"([256, 16, 16], "dtypes": {"a": "f16"})" + pair, ""},
      {R"([128, 8, 32], "dtypes": {"a": "s8"})", ""}};
  for (const auto& [keys, words] : cases) {
    INFO(keys);
    const std::string unconfirmed =
        resolve_one(formatted(R"({{"target": "sm_100a", "shape": {}}})", keys))
            .instruction()
            .unconfirmed;
    CHECK(has(unconfirmed, words));
    CHECK(unconfirmed.empty() == words.empty());
  }
}

}  // namespace
}  // namespace mmagen::testing
