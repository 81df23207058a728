// The shapes and types are the PTX ISA's ("Various combinations of .kind and shapes"): they travel
// in a descriptor, so ptxas cannot check them. The targets of each spelling are ptxas's.
#include "catalog/nvidia/tcgen05.hpp"

#include "catalog/names/dotted.hpp"

namespace mmagen {
namespace {

using enum Element;

constexpr int long_k = 96;
/// Every form takes this N, so it is the first choice where a spec leaves N open.
constexpr int usual_n = 64;

constexpr Rule tensor_memory_does_not_transpose{
    "transpose_needs_shared", Field::layout_a, "an A in tensor memory must be row",
    [](const Form& f) { return f.a_from == Place::shared || f.layout_a == Order::row; }};

constexpr Rule only_whole_bytes_transpose{
    "transpose_needs_8_bits", Field::layout_a,
    "tcgen05 cannot transpose 4-bit and 6-bit types; they need a row A and a col B",
    [](const Form& f) {
      return (f.layout_a == Order::row || bits_of(f.a) >= 8) &&
             (f.layout_b == Order::col || bits_of(f.b) >= 8);
    }};

constexpr Rule transposed_bytes_fill_chunks{
    "transpose_needs_wider_n", Field::n,
    "a row B of an 8-bit type needs an N that is a multiple of 16, or of 32 with a cta_group of 2",
    [](const Form& f) {
      return f.layout_b == Order::col || f.n % (16 * f.cta_group) == 0 || bits_of(f.b) != 8;
    }};

constexpr Rule transposed_tf32_needs_widest_swizzle{
    "transpose_needs_swizzle", Field::swizzle, "tf32 is transposed only with the 128-byte swizzle",
    [](const Form& f) {
      return f.a != tf32 || f.swizzle == Swizzle::bytes_128 ||
             (f.layout_a == Order::row && f.layout_b == Order::col);
    }};

// A descriptor of a swizzled tile with K contiguous has no offset to a second panel.
constexpr Rule sparse_b_fits_its_swizzle{
    "line_needs_wider_swizzle", Field::swizzle,
    "a sparse product's col B has lines of 64 bytes, so its swizzle must be 128, 64 or none",
    [](const Form& f) {
      return !is_sparse(f) || f.layout_b == Order::row || f.swizzle != Swizzle::bytes_32;
    }};

/// A sparse product's `.blockN` counts stored elements, so it is half of the spec's block.
std::string block_suffix(const Form& f) {
  return formatted("block{}", is_sparse(f) ? f.scale_block / 2 : f.scale_block);
}

void describe_tcgen05(Instruction& instruction) {
  const Form& f = instruction.form;
  const std::string stem =
      dotted(instruction.group, formatted("cta_group::{}", f.cta_group),
             formatted("kind::{}", f.kind), part_if(is_scaled(f), "block_scale"));
  instruction.mnemonic = dotted(stem, part_if(is_scaled(f), block_suffix(f)));
  instruction.intrinsic =
      dotted("llvm.nvvm", instruction.group, f.a_from,
             part_if(is_scaled(f), dotted(f.kind, "block_scale", block_suffix(f))));
  if (is_scaled(f) && f.kind != Kind::mxf4nvf4) instruction.aliases.push_back(stem);
  if (is_scaled(f) && f.k != long_k && instruction.target->reach == Reach::exact)
    instruction.aliases.push_back(formatted("{}.scale_vec::{}X", stem, f.k / f.scale_block));
  add_tcgen05_operands(instruction);
}

/// What the rows of one group and one cta_group have in common.
struct Mode {
  bool sparse = false;
  bool weight_stationary = false;
  int cta_group = 1;
};

std::vector<int> heights(const Mode& mode, bool scaled) {
  if (mode.weight_stationary) return {128, 64, 32};
  const bool only_full = scaled && (mode.cta_group == 1 || mode.sparse);
  if (only_full) return {128 * mode.cta_group};
  return {128 * mode.cta_group, 64 * mode.cta_group};
}

std::vector<int> widths(const Mode& mode, Kind kind) {
  if (mode.weight_stationary) return mode.sparse ? std::vector{64, 128} : std::vector{64, 128, 256};
  const int step = (kind == Kind::i8 ? 16 : 8) * mode.cta_group;
  std::vector<int> all = range(step, 256, step);
  if (kind == Kind::i8 && mode.cta_group == 1) all.insert(all.end(), {8, 24});
  std::ranges::stable_partition(all, [](int n) { return n == usual_n; });
  return all;
}

Sparsity pattern_of(Kind kind) {
  if (kind == Kind::tf32) return Sparsity::one_of_two;
  return is_one_of(kind, {Kind::mxf4, Kind::mxf4nvf4}) ? Sparsity::four_of_eight
                                                       : Sparsity::two_of_four;
}

TargetSet targets_of(const Mode& mode, Kind kind) {
  if (kind == Kind::i8) return specific({100, 110}, Reach::exact);
  const bool exact = mode.sparse && pattern_of(kind) == Sparsity::four_of_eight;
  return specific({100, 103, 110}, exact ? Reach::exact : Reach::family);
}

/// The inputs of one kind, with the K and the scale block of its dense form.
struct Inputs {
  Kind kind;
  int k;
  std::vector<Element> types;
  std::vector<Element> accumulators{f32};
  Scale scale = Scale::none;
  int scale_block = 0;
};

Row row_for(const Mode& mode, const Inputs& inputs) {
  const bool scaled = inputs.scale != Scale::none;
  const int depth = mode.sparse ? 2 : 1;
  Choices choices{.m = heights(mode, scaled),
                  .n = widths(mode, inputs.kind),
                  .k = {inputs.k * depth},
                  .a = inputs.types,
                  .b = inputs.types,
                  .c = inputs.accumulators,
                  .d = inputs.accumulators,
                  .kind = {inputs.kind},
                  .scale_a = {inputs.scale},
                  .scale_b = {inputs.scale},
                  .scale_block = {inputs.scale_block * depth},
                  .cta_group = {mode.cta_group},
                  .weight_stationary = {mode.weight_stationary}};
  if (inputs.kind == Kind::i8) choices.satfinite = {false, true};
  if (mode.sparse) {
    choices.sparsity = {pattern_of(inputs.kind)};
    choices.metadata = {Metadata::standard};
    if (bits_of(inputs.types.front()) >= 16) choices.selector = {0, 1};
  }
  return {choices, targets_of(mode, inputs.kind), scaled ? Version{8, 8} : Version{8, 6}};
}

/// A row of its tiles has 48 bytes, which must not cross a swizzle's width.
Row with_long_k(Row row) {
  row.choices.m = {256};
  row.choices.k = {long_k};
  row.choices.swizzle = {Swizzle::bytes_128};
  row.targets = specific({103}, Reach::exact);
  return row;
}

void add_rows(Group& group, const Mode& mode) {
  const std::vector narrow{e4m3, e5m2, e3m2, e2m3, e2m1};
  const std::vector<Inputs> kinds{
      {Kind::f16, 16, {f16, bf16}, {f32, f16}},
      {Kind::tf32, 8, {tf32}},
      {Kind::f8f6f4, 32, narrow, {f32, f16}},
      {Kind::i8, 32, {s8, u8}, {s32}},
      {Kind::mxf8f6f4, 32, narrow, {f32}, Scale::ue8m0, 32},
      {Kind::mxf4, 64, {e2m1}, {f32}, Scale::ue8m0, 32},
      {Kind::mxf4nvf4, 64, {e2m1}, {f32}, Scale::ue8m0, 32},
      {Kind::mxf4nvf4, 64, {e2m1}, {f32}, Scale::ue4m3, 16},
      {Kind::mxf4nvf4, 64, {e2m1}, {f32}, Scale::ue8m0, 16},
  };
  for (const Inputs& inputs : kinds) {
    if (mode.weight_stationary && inputs.scale != Scale::none) continue;
    group.rows.push_back(row_for(mode, inputs));
    if (inputs.k == 64 && mode.cta_group == 2 && !mode.sparse)
      group.rows.push_back(with_long_k(group.rows.back()));
  }
}

Group group_for(Mode mode) {
  Group group{.name = dotted("tcgen05.mma", part_if(mode.weight_stationary, "ws"),
                             part_if(mode.sparse, "sp")),
              .common = {.family = {Family::tcgen05},
                         .layout_a = {Order::row, Order::col},
                         .layout_b = {Order::col, Order::row},
                         .a_from = {Place::shared, Place::tensor},
                         .swizzle = all_values<Swizzle>()},
              .rules = {accumulates_in_place, wide_floats_need_same_types, bf16_needs_f32,
                        tensor_memory_does_not_transpose, only_whole_bytes_transpose,
                        transposed_bytes_fill_chunks, transposed_tf32_needs_widest_swizzle,
                        sparse_b_fits_its_swizzle},
              .variations = {Field::m, Field::n, Field::layout_a, Field::layout_b, Field::selector,
                             Field::satfinite, Field::a_from, Field::swizzle},
              .describe = describe_tcgen05};
  add_rows(group, mode);
  mode.cta_group = 2;
  if (!mode.weight_stationary) add_rows(group, mode);
  return group;
}

}  // namespace

std::vector<Group> tcgen05_groups() {
  return {group_for({}), group_for({.sparse = true}), group_for({.weight_stationary = true}),
          group_for({.sparse = true, .weight_stationary = true})};
}

}  // namespace mmagen
