// AMD's part of the table: its lane maps, how specs select from it, and what it refuses.
#include <map>
#include <set>

#include "catalog/table.hpp"
#include "spec/write.hpp"
#include "support/text.hpp"
#include "testing.hpp"

#include <nlohmann/json.hpp>

namespace mmagen::testing {
namespace {

/// One for each generation.
const std::map<std::string, std::string> targets{
    {"cdna1", "gfx908"},  {"cdna2", "gfx90a"},  {"cdna3", "gfx942"},  {"cdna4", "gfx950"},
    {"rdna3", "gfx1100"}, {"rdna4", "gfx1201"}, {"gfx125", "gfx1250"}};

std::vector<Entry> all_entries(bool variations) {
  std::vector<Entry> entries;
  for (const auto& [architecture, name] : targets)
    std::ranges::copy(listed(*find_target(name), variations), std::back_inserter(entries));
  return entries;
}

template <class Visit>
void for_each_element(const Layout& layout, const Visit& visit) {
  for (int lane = 0; lane < layout.lanes(); ++lane) {
    for (int slot = 0; slot < layout.slots(); ++slot) {
      if (const auto place = layout.at(lane, slot)) visit(lane, *place);
    }
  }
}

/// 32-bit FNV-1a over the lane, block, row and column of every slot in use.
std::string checksum(const Operand& operand) {
  std::uint32_t hash = 2166136261;
  for_each_element(operand.layout, [&](int lane, const Position& place) {
    for (const int value : {lane, place.block, place.row, place.col})
      hash = (hash ^ static_cast<std::uint32_t>(value)) * 16777619;
  });
  return formatted("{:08x}", hash);
}

std::string checksum_line(const std::string& architecture, const Instruction& each) {
  return formatted("{} {} {} {} {} {}{}", architecture, each.form.wave, each.mnemonic,
                   checksum(each.a), checksum(each.b), checksum(each.d),
                   each.metadata ? " " + checksum(*each.metadata) : "");
}

Resolution resolve_on(std::string_view target, std::string_view keys) {
  return resolve_one(formatted(R"({{"target": "{}", {}}})", target, keys));
}

Instruction instruction_on(std::string_view target, std::string_view keys) {
  const Resolution resolution = resolve_on(target, keys);
  REQUIRE(resolution.impossible() == nullptr);
  return resolution.instruction();
}

Impossible refusal_on(std::string_view target, std::string_view keys) {
  const Resolution resolution = resolve_on(target, keys);
  REQUIRE(resolution.impossible() != nullptr);
  return *resolution.impossible();
}

TEST_CASE("AMD: instructions and lane maps are those of AMD's calculator") {
  std::set<std::string> expected;
  std::set<std::string> architectures;
  for (const std::string& line : split(source_text("tests/catalog/amd_lane_maps.txt"), "\n")) {
    if (line.starts_with("#")) continue;
    expected.insert(line);
    architectures.insert(split(line, " ").front());
  }
  REQUIRE(architectures.size() == 5);
  std::set<std::string> ours;
  for (const std::string& architecture : architectures) {
    for (const Entry& entry : listed(*find_target(targets.at(architecture))))
      ours.insert(checksum_line(architecture, entry.describe()));
  }
  std::vector<std::string> differences;
  std::ranges::set_symmetric_difference(ours, expected, std::back_inserter(differences));
  CHECK(join(differences, "\n").empty());
}

TEST_CASE("AMD: every operand has the form's size, and every element a slot") {
  for (const Entry& entry : all_entries(false)) {
    const Instruction instruction = entry.describe();
    const Form& f = entry.form;
    const int scales = is_scaled(f) ? f.k / f.scale_block : 0;
    const std::map<Role, Position> extents{
        {Role::a, {f.m, stored_k(f), f.blocks}}, {Role::b, {f.k, f.n, f.blocks}},
        {Role::c, {f.m, f.n, f.blocks}},         {Role::d, {f.m, f.n, f.blocks}},
        {Role::metadata, {f.m, stored_k(f), 1}}, {Role::scale_a, {f.m, scales, 1}},
        {Role::scale_b, {scales, f.n, 1}}};
    for (const auto& [role, extent] : extents) {
      const Operand* operand = instruction.operand(role);
      if (operand == nullptr) continue;
      INFO(instruction.mnemonic << " " << name_of(role));
      REQUIRE(operand->layout.lanes() == f.wave);
      REQUIRE(operand->layout.extent() == extent);
      std::vector<char> held(static_cast<std::size_t>(extent.row * extent.col * extent.block));
      for_each_element(operand->layout, [&, end = extent](int, const Position& at) {
        const int index = (at.block * end.row + at.row) * end.col + at.col;
        held[static_cast<std::size_t>(index)] = 1;
      });
      REQUIRE_FALSE(contains(held, 0));
    }
  }
}

// The expected places are worked out from the formulas of rocjitsu, AMD's emulator.
TEST_CASE("AMD: gfx950 and gfx1250 place mixed widths, scales and sparse operands") {
  const std::string mixed = R"("shape": [16, 16, 128], "dtypes": {"a": "e4m3", "b": "e2m3"},
                               "scale": {"format": "ue8m0", "block": 32})";
  const Instruction mfma = instruction_on("gfx950", mixed);
  CHECK(mfma.a.layout.at(19, 17) == Position{3, 81});
  CHECK(mfma.b.layout.at(19, 17) == Position{49, 3});
  CHECK(mfma.b.registers() == 6);
  CHECK(mfma.scale_b->layout.at(35, 0) == Position{2, 3});
  const Instruction wmma = instruction_on("gfx1250", mixed);
  CHECK(wmma.a.layout.at(19, 17) == Position{3, 49});
  CHECK(wmma.b.layout.at(19, 33) == Position{97, 3});
  CHECK(wmma.scale_a->layout.at(3, 2) == Position{3, 2});
  CHECK_FALSE(wmma.scale_a->layout.at(19, 2));
  CHECK(wmma.unconfirmed.empty());

  const std::string sparse = R"("shape": [16, 16, 64], "dtypes": {"a": "f16"}, "sparsity": "2:4")";
  const Instruction smfmac = instruction_on("gfx950", sparse);
  CHECK(smfmac.a.layout.at(19, 5) == Position{3, 13});
  CHECK(smfmac.b.layout.at(19, 9) == Position{41, 3});
  const Instruction swmmac = instruction_on("gfx1250", sparse);
  CHECK(swmmac.a.layout.at(19, 9) == Position{3, 25});
  CHECK(swmmac.b.layout.at(19, 17) == Position{49, 3});
  CHECK(swmmac.metadata->layout.at(19, 1) == Position{3, 17});
  CHECK(has(swmmac.unconfirmed, "metadata"));
}

TEST_CASE("AMD: the spec of each form selects that form") {
  for (const Entry& entry : all_entries(true)) {
    const std::string spec = to_json(resolve(entry).spec).dump();
    INFO(spec);
    const Resolution resolution = resolve_one(spec);
    REQUIRE(resolution.impossible() == nullptr);
    REQUIRE(resolution.instruction().form == entry.form);
  }
}

TEST_CASE("AMD: each mnemonic and alias selects its instruction") {
  std::set<std::string> seen;
  for (const Entry& entry : all_entries(false)) {
    const Instruction instruction = entry.describe();
    std::vector<std::string> spellings = instruction.aliases;
    spellings.push_back(instruction.mnemonic);
    for (const std::string& spelling : spellings) {
      const std::string keys =
          formatted(R"("instruction": "{}", "wave": {})", spelling, entry.form.wave);
      if (!seen.insert(entry.target->name + keys).second) continue;
      INFO(entry.target->name << " " << keys);
      REQUIRE(instruction_on(entry.target->name, keys).form == entry.form);
    }
  }
}

TEST_CASE("AMD: dtypes complete a mnemonic that leaves them open") {
  const Instruction instruction = instruction_on(
      "gfx1100", R"("instruction": "v_wmma_i32_16x16x16_iu8", "dtypes": {"a": "u8", "b": "s8"})");
  CHECK(instruction.form.a == Element::u8);
  CHECK(instruction.form.b == Element::s8);
}

TEST_CASE("AMD: the wrong flavour of FP8 is refused with the right one") {
  const auto fp8 = [](std::string_view type) {
    return formatted(R"("shape": [16, 16, 32], "dtypes": {{"a": "{}"}})", type);
  };
  const Impossible ocp = refusal_on("gfx942", fp8("e4m3"));
  CHECK(ocp.why.field == "dtypes.a");
  CHECK(has(ocp.why.message, "e4m3fnuz"));
  CHECK(ocp.nearest.request.a == Element::e4m3fnuz);
  const Impossible fnuz = refusal_on("gfx950", fp8("e5m2fnuz"));
  CHECK(has(fnuz.why.message, "e4m3 or e5m2"));
  CHECK(fnuz.nearest.request.a == Element::e5m2);
}

TEST_CASE("AMD: refusals name their rule") {
  const auto code = [](std::string_view target, std::string_view keys) {
    return refusal_on(target, keys).why.code;
  };
  CHECK(code("gfx950", R"("shape": [16, 16, 64], "dtypes": {"a": "f16"},
                          "sparsity": {"pattern": "2:4", "selector": 2})") == "no_such_selector");
  CHECK(code("gfx1100", R"("shape": [16, 16, 16], "dtypes": {"a": "s4"},
                           "layout": {"b": "row"})") == "transpose_needs_bytes");
  CHECK(code("gfx1250", R"("shape": [16, 16, 128], "dtypes": {"a": "e4m3"},
                           "scale": {"format": "ue4m3", "block": 16})") == "ue4m3_needs_e2m1");
  CHECK(code("gfx1250", R"("shape": [32, 16, 128], "dtypes": {"a": "e2m1"},
                           "scale": {"a": {"format": "ue4m3", "block": 16},
                                     "b": {"format": "ue8m0", "block": 16}})") == "scales_differ");
  CHECK(code("gfx950", R"("shape": [16, 16, 8], "dtypes": {"a": "tf32"})") == "wrong_target");
}

}  // namespace
}  // namespace mmagen::testing
