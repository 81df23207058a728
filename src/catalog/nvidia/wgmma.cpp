// Hopper's wgmma.mma_async: four warps multiply A, in registers or shared memory, by a shared B.
#include "catalog/group.hpp"
#include "catalog/names/dotted.hpp"
#include "catalog/nvidia/layouts.hpp"

namespace mmagen {
namespace {

using enum Element;

constexpr Rule registers_do_not_transpose{
    "transpose_needs_shared", Field::layout_a, "an A in registers must be row",
    [](const Form& f) { return f.a_from == Place::shared || f.layout_a == Order::row; }};

// LLVM 22 has no intrinsic for it, so every emitter uses inline asm.
void describe_wgmma(Instruction& instruction) {
  const Form& f = instruction.form;
  instruction.mnemonic =
      dotted("wgmma.mma_async", part_if(is_sparse(f), "sp"), "sync.aligned", shape_name(f),
             part_if(f.satfinite, "satfinite"), f.d, f.a, f.b, part_if(f.a == b1, "and.popc"));
  if (is_integer(f.a) && f.a != f.b) instruction.min_ptx = {8, 4};
  instruction.a = f.a_from == Place::shared
                      ? in_shared(f.a, f.m, stored_k(f), f.layout_a, f.swizzle)
                      : in_registers(f.a, nvidia::a_layout(f.m, stored_k(f), bits_of(f.a)));
  instruction.b = in_shared(f.b, f.k, f.n, f.layout_b, f.swizzle);
  instruction.c = instruction.d = in_registers(f.d, nvidia::accumulator_layout(f.m, f.n));
  if (is_sparse(f)) instruction.metadata = nvidia::metadata_operand(f, bits_of(f.a));
}

Group group(std::string name, const Choices& sparsity, const std::vector<Choices>& rows,
            Version min_ptx) {
  Group result{.name = std::move(name),
               .common = sparsity,
               .rules = {satfinite_needs_integers, wide_floats_need_same_types,
                         accumulates_in_place, bf16_needs_f32, only_16_bit_types_transpose,
                         registers_do_not_transpose, bits_need_an_operation},
               .variations = {Field::layout_a, Field::layout_b, Field::selector, Field::a_from,
                              Field::swizzle},
               .describe = describe_wgmma};
  Choices& common = result.common;
  common.family = {Family::wgmma};
  common.m = {64};
  common.n = range(8, 256, 8);
  common.c = common.d = {f32, f16};
  common.layout_a = {Order::row, Order::col};
  common.layout_b = {Order::col, Order::row};
  common.satfinite = {false, true};
  common.a_from = {Place::shared, Place::registers};
  common.swizzle = all_values<Swizzle>();
  for (const Choices& row : rows)
    result.rows.push_back({row, specific({90}, Reach::exact), min_ptx});
  return result;
}

}  // namespace

std::vector<Group> wgmma_groups() {
  std::vector<int> integer_n = range(32, 256, 16);
  integer_n.insert(integer_n.begin(), {8, 16, 24});
  // clang-format off
  return {
    group("wgmma", {}, {
      {.k = {16}, .a = {f16, bf16}, .b = {f16, bf16}},
      {.k = {8}, .a = {tf32}, .b = {tf32}, .c = {f32}, .d = {f32}},
      {.k = {32}, .a = {e4m3, e5m2}, .b = {e4m3, e5m2}},
      {.n = integer_n, .k = {32}, .a = {s8, u8}, .b = {s8, u8}, .c = {s32}, .d = {s32}},
      {.n = integer_n, .k = {256}, .a = {b1}, .b = {b1}, .c = {s32}, .d = {s32}, .bit_op = {BitOp::bit_and, BitOp::none}},
    }, {8, 0}),
    group("wgmma.sp", {.sparsity = {Sparsity::two_of_four}, .metadata = {Metadata::standard}}, {
      {.k = {32}, .a = {f16, bf16}, .b = {f16, bf16}, .selector = {0, 1}},
      {.k = {16}, .a = {tf32}, .b = {tf32}, .c = {f32}, .d = {f32}, .sparsity = {Sparsity::one_of_two}, .selector = {0, 1}},
      {.k = {64}, .a = {e4m3, e5m2}, .b = {e4m3, e5m2}},
      {.n = integer_n, .k = {64}, .a = {s8, u8}, .b = {s8, u8}, .c = {s32}, .d = {s32}},
    }, {8, 2}),
  };
  // clang-format on
}

}  // namespace mmagen
