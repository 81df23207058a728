// CDNA's MFMA and its sparse form, SMFMAC.
#include "catalog/amd/group.hpp"
#include "catalog/amd/layouts.hpp"
#include "catalog/amd/names.hpp"
#include "catalog/names/dotted.hpp"
#include "catalog/names/other_targets.hpp"

namespace mmagen {
namespace {

using enum Element;
using enum Generation;

constexpr int wave = 64;

/// Whether gfx90a or gfx908 has the instruction. LLVM keeps their name for it.
bool predates_cdna3(const Form& f) {
  const int input_bits = f.m * f.k * f.blocks * bits_of(f.a) / wave;
  return !is_sparse(f) && f.a != tf32 && input_bits <= (bits_of(f.a) <= 8 ? 32 : 64);
}

std::string name_without_blocks(const Form& f, std::string_view operation) {
  return formatted("{}_{}{}", operation, amd::product_name(f), amd::inputs_name(f));
}

std::string name_before_cdna3(const Form& f) {
  const bool four_bf16 = f.a == bf16 && f.m * f.k * f.blocks == 4 * wave;
  return name_without_blocks(f, "mfma") + part_if(four_bf16, "_1k");
}

std::string name_since_cdna3(const Form& f, std::string_view operation) {
  return formatted("{}_{}{}_{}", operation, amd::product_name(f),
                   part_if(f.blocks > 1, formatted("_{}b", f.blocks)), amd::inputs_name(f));
}

void add_names(Instruction& instruction) {
  const Form& f = instruction.form;
  if (predates_cdna3(f)) {
    amd::set_names(instruction, name_before_cdna3(f));
    if (is_one_of(instruction.target->generation, {cdna1, cdna2})) return;
    instruction.aliases = {instruction.mnemonic};
  } else {
    // LLVM selects the unscaled f8f6f4 from the scaled one's intrinsic.
    amd::set_names(instruction,
                   name_since_cdna3(f, f.kind == Kind::f8f6f4 ? "mfma_scale" : instruction.group));
  }
  if (!is_scaled(f)) instruction.mnemonic = "v_" + name_since_cdna3(f, instruction.group);
  if (bits_of(f.a) > 8 || f.a == s8)
    add_once(instruction.aliases, "v_" + name_without_blocks(f, instruction.group));
}

Layout input_layout(const Form& f, int k, Element type) {
  Layout layout = amd::dealt_along_k(f.m, k, wave / f.blocks, amd::longest_run(type));
  layout.lane.insert(layout.lane.begin() + 1, {f.blocks, blocks(1)});
  return layout;
}

/// A lane holds one column. Its rows are dealt out to the groups of lanes four at a time, or one at
/// a time for f64.
Layout accumulator_layout(const Form& f) {
  const int run = f.d == f64 ? 1 : 4;
  const int groups = std::min(wave / f.n, f.m / run);
  const int blocks_across = wave / (f.n * groups);
  return {.lane = {{f.n, cols(1)}, {blocks_across, blocks(1)}, {groups, rows(run)}},
          .slot = {{run, rows(1)},
                   {f.m / (groups * run), rows(groups * run)},
                   {f.blocks / blocks_across, blocks(blocks_across)}}};
}

void describe(Instruction& instruction) {
  const Form& f = instruction.form;
  add_names(instruction);
  instruction.a = in_registers(f.a, input_layout(f, stored_k(f), f.a));
  instruction.b = in_registers(f.b, input_layout(f, f.k, f.b).transposed());
  instruction.c = instruction.d = in_registers(f.d, accumulator_layout(f));
  if (is_sparse(f)) instruction.metadata = amd::metadata_operand(f, instruction.a.layout);
  if (!is_scaled(f)) return;
  // The layout of the scales when op_sel picks byte 0.
  const Layout scales{.lane = {{f.m, rows(1)}, {wave / f.m, cols(1)}}, .slot = {only(0, 4)}};
  instruction.scale_a = in_registers(ue8m0, scales);
  instruction.scale_b = in_registers(ue8m0, scales.transposed());
}

/// A square shape. Its K follows from how many elements each lane brings.
struct Square {
  int side = 0;
  int blocks = 1;
};

/// Instructions that differ only in shape.
struct Series {
  std::vector<Element> inputs;
  int per_lane = 0;  ///< Elements of B.
  std::vector<Square> shapes;
  std::vector<Generation> generations;
  Choices rest;
};

/// gfx9-4-generic spans two generations, and has only what both have.
TargetSet on_all_gpus(const TargetSet& has) {
  return [has](const Target& target) {
    if (!is_generic(target)) return has(target);
    return std::ranges::all_of(amd_gpus_of(target), [&](const Target* gpu) { return has(*gpu); });
  };
}

std::vector<Row> rows_of(const std::vector<Series>& table) {
  std::vector<Row> rows;
  for (const Series& series : table) {
    for (const Square& shape : series.shapes) {
      Choices choices = series.rest;
      choices.m = choices.n = {shape.side};
      choices.k = {series.per_lane * wave / (shape.side * shape.blocks)};
      choices.blocks = {shape.blocks};
      choices.a = choices.b = series.inputs;
      choices.c = choices.d = {usual_accumulator(series.inputs.front())};
      rows.push_back({choices, on_all_gpus(generations(series.generations))});
    }
  }
  return rows;
}

}  // namespace

std::vector<Group> mfma_groups() {
  const std::vector<Square> single{{16}, {32}};
  const std::vector<Square> multiple{{4, 16}, {16, 4}, {32, 2}};
  const std::vector<Square> either{{16}, {32}, {4, 16}, {16, 4}, {32, 2}};
  const std::vector<Element> f8f6f4{e4m3, e5m2, e3m2, e2m3, e2m1};
  const Choices scaled{.kind = {Kind::f8f6f4},
                       .scale_a = {Scale::ue8m0},
                       .scale_b = {Scale::ue8m0},
                       .scale_block = {32}};
  // clang-format off
  const std::vector<Series> dense{
    {{f32},                1,  either,         {cdna1, cdna2, cdna3, cdna4}},
    {{f64},                1,  {{16}, {4, 4}}, {cdna2, cdna3, cdna4}},
    {{tf32},               2,  single,         {cdna3}},
    {{f16},                4,  either,         {cdna1, cdna2, cdna3, cdna4}},
    {{bf16},               2,  either,         {cdna1, cdna2}},
    {{bf16},               4,  either,         {cdna2, cdna3, cdna4}},
    {{f16, bf16},          8,  single,         {cdna4}},
    {{s8},                 4,  single,         {cdna1, cdna2}},
    {{s8},                 4,  multiple,       {cdna1, cdna2, cdna3, cdna4}},
    {{s8},                 8,  single,         {cdna3, cdna4}},
    {{s8},                 16, single,         {cdna4}},
    {{e4m3fnuz, e5m2fnuz}, 8,  single,         {cdna3}},
    {{e4m3, e5m2},         8,  single,         {cdna4}},
    {f8f6f4,               32, single,         {cdna4}, {.kind = {Kind::f8f6f4}}},
    {f8f6f4,               32, single,         {cdna4}, scaled},
  };
  const std::vector<Series> sparse{
    {{f16, bf16},          8,  single, {cdna3, cdna4}},
    {{f16, bf16},          16, single, {cdna4}},
    {{s8},                 16, single, {cdna3, cdna4}},
    {{s8},                 32, single, {cdna4}},
    {{e4m3fnuz, e5m2fnuz}, 16, single, {cdna3}},
    {{e4m3, e5m2},         16, single, {cdna4}},
    {{e4m3, e5m2},         32, single, {cdna4}},
  };
  // clang-format on
  const Choices common{.family = {Family::mfma}, .wave = {wave}};
  return {
      amd::dense({.name = "mfma", .common = common, .rows = rows_of(dense), .describe = describe}),
      amd::sparse(
          {.name = "smfmac", .common = common, .rows = rows_of(sparse), .describe = describe})};
}

}  // namespace mmagen
