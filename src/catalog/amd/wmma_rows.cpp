// WMMA and its sparse form, SWMMAC, on RDNA3, RDNA4 and gfx125x.
#include "catalog/amd/group.hpp"
#include "catalog/amd/wmma.hpp"

namespace mmagen {
namespace {

using enum Element;
using enum Generation;

// LLVM 22 assembles any mixture of scales; these two rules are those of MLIR's amdgpu.scaled_wmma.
constexpr Rule ue4m3_needs_e2m1{"ue4m3_needs_e2m1", Field::scale_a,
                                "only an e2m1 operand takes ue4m3 scales", [](const Form& f) {
                                  return (f.scale_a != Scale::ue4m3 || f.a == e2m1) &&
                                         (f.scale_b != Scale::ue4m3 || f.b == e2m1);
                                }};

constexpr Rule e2m1_scales_match{
    "scales_differ", Field::scale_b, "where A and B are both e2m1, their scales need one format",
    [](const Form& f) { return f.a != e2m1 || f.b != e2m1 || f.scale_a == f.scale_b; }};

/// A and B may each be any of `inputs`.
Choices product(int k, const std::vector<Element>& inputs, Element c, Element d) {
  Choices choices{.k = {k}, .a = inputs, .b = inputs, .c = {c}, .d = {d}};
  if (d == s32) choices.satfinite = {false, true};
  return choices;
}

/// f16 and bf16, each into f32 or into itself.
std::vector<Choices> with_16_bit_floats(int k, const std::vector<Choices>& others) {
  std::vector<Choices> rows{product(k, {f16, bf16}, f32, f32), product(k, {f16}, f16, f16),
                            product(k, {bf16}, bf16, bf16)};
  rows.insert(rows.end(), others.begin(), others.end());
  return rows;
}

Choices with_scales(Choices choices) {
  choices.scale_a = choices.scale_b = {Scale::ue8m0, Scale::ue4m3};
  choices.scale_block = {32, 16};
  return choices;
}

Group group(std::string name, Generation generation, void (*describe)(Instruction&),
            const std::vector<Choices>& rows) {
  Group result{.name = std::move(name),
               .common = {.family = {Family::wmma}, .m = {16}, .n = {16}},
               .rules = {ue4m3_needs_e2m1, e2m1_scales_match},
               .describe = describe};
  if (generation != gfx125) result.common.wave = {32, 64};
  for (const Choices& row : rows) result.rows.push_back({row, generations({generation})});
  return result;
}

}  // namespace

std::vector<Group> amd_wmma_groups() {
  const std::vector fp8{e4m3, e5m2};
  const std::vector iu8{s8, u8};
  const std::vector iu4{s4, u4};
  const std::vector narrow{e4m3, e5m2, e3m2, e2m3, e2m1};
  const Choices f8f6f4{.k = {128}, .a = narrow, .b = narrow, .kind = {Kind::f8f6f4}};
  const Choices f4{.m = {32}, .k = {128}, .a = {e2m1}, .b = {e2m1}};
  // clang-format off
  return {
    amd::dense(group("wmma", rdna3, amd::describe_rdna3, with_16_bit_floats(16, {
      product(16, iu8, s32, s32),
      product(16, iu4, s32, s32),
    }))),
    amd::dense(group("wmma", rdna4, amd::describe_rdna4, with_16_bit_floats(16, {
      product(16, fp8, f32, f32),
      product(16, iu8, s32, s32),
      product(16, iu4, s32, s32),
      product(32, iu4, s32, s32),
    }))),
    amd::sparse(group("swmmac", rdna4, amd::describe_rdna4, with_16_bit_floats(32, {
      product(32, fp8, f32, f32),
      product(32, iu8, s32, s32),
      product(32, iu4, s32, s32),
      product(64, iu4, s32, s32),
    }))),
    amd::dense(group("wmma", gfx125, amd::describe_gfx125, with_16_bit_floats(32, {
      product(32, {bf16}, f32, bf16),
      product(4, {f32}, f32, f32),
      product(64, fp8, f32, f32),
      product(64, fp8, f16, f16),
      product(128, fp8, f32, f32),
      product(128, fp8, f16, f16),
      product(64, iu8, s32, s32),
      f8f6f4, with_scales(f8f6f4),
      f4, with_scales(f4),
    }))),
    amd::sparse(group("swmmac", gfx125, amd::describe_gfx125, with_16_bit_floats(64, {
      product(64, {bf16}, f32, bf16),
      product(128, fp8, f32, f32),
      product(128, fp8, f16, f16),
      product(128, iu8, s32, s32),
    }))),
  };
  // clang-format on
}

}  // namespace mmagen
