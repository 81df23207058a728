// NVIDIA's wmma. Its fragments are opaque: only wmma.load and wmma.store know their layout.
#include "catalog/group.hpp"
#include "catalog/names/dotted.hpp"
#include "catalog/nvidia/mma_sync.hpp"

namespace mmagen {
namespace {

using enum Element;

constexpr Rule shapes_have_256_results{
    "no_such_shape", Field::m,
    "wmma has the shapes m16n16k16, m32n8k16 and m8n32k16 for these types",
    [](const Form& f) { return f.k != 16 || f.m * f.n == 256; }};

constexpr Rule inputs_have_one_type{"a_and_b_differ", Field::b,
                                    "in wmma, A and B must have the same type",
                                    [](const Form& f) { return f.a == f.b; }};

constexpr Rule sub_byte_types_are_along_k{
    "layout_needs_whole_bytes", Field::layout_a, "4-bit and 1-bit types need a row A and a col B",
    [](const Form& f) {
      return bits_of(f.a) >= 8 || (f.layout_a == Order::row && f.layout_b == Order::col);
    }};

Operand opaque(Element type, int rows, int cols, int slots) {
  return {.type = type,
          .rows = rows,
          .cols = cols,
          .layout = {{copies(32)}, {copies(slots)}},
          .slot_bits = bits_of(type),
          .opaque = true};
}

void describe_wmma(Instruction& instruction) {
  const Form& f = instruction.form;
  const std::string popc = part_if(f.a == b1, dotted(f.bit_op, "popc"));
  const std::string rounding = part_if(f.rounding != Rounding::none, f.rounding);
  const std::string satfinite = part_if(f.satfinite, "satfinite");
  instruction.mnemonic =
      dotted("wmma.mma", popc, "sync.aligned", f.layout_a, f.layout_b, shape_name(f), rounding, f.d,
             part_if(f.a != f16, dotted(f.a, f.b)), f.c, satfinite);
  instruction.intrinsic =
      dotted("llvm.nvvm.wmma", shape_name(f), "mma", popc, f.layout_a, f.layout_b, rounding,
             f.a == f16 ? dotted(f.d, f.c) : dotted(f.a), satfinite);
  instruction.emulation = warp_level_emulation(f, *instruction.target);
  // An f16 input has eight registers in every shape, as Volta needed.
  const auto input = [&](Element type, int rows, int cols) {
    return opaque(type, rows, cols, type == f16 ? 16 : rows * cols / 32);
  };
  instruction.a = input(f.a, f.m, f.k);
  instruction.b = input(f.b, f.k, f.n);
  instruction.c = opaque(f.c, f.m, f.n, f.m * f.n / 32);
  instruction.d = opaque(f.d, f.m, f.n, f.m * f.n / 32);
}

}  // namespace

std::vector<Group> nvidia_wmma_groups() {
  const Choices common{.family = {Family::wmma},
                       .m = {16, 32, 8},
                       .n = {16, 8, 32},
                       .k = {16},
                       .c = {s32},
                       .d = {s32},
                       .layout_a = {Order::row, Order::col},
                       .layout_b = {Order::col, Order::row},
                       .satfinite = {false, true}};
  const auto bits = [](BitOp operation) {
    return Choices{
        .m = {8}, .n = {8}, .k = {128}, .a = {b1}, .b = {b1}, .bit_op = {operation, BitOp::none}};
  };
  // clang-format off
  return {{.name = "wmma", .common = common, .rows = {
    {{.a = {f16}, .b = {f16}, .c = {f32, f16}, .d = {f32, f16}}, since(70), {6, 3}},
    {{.a = {bf16}, .b = {bf16}, .c = {f32}, .d = {f32}}, since(80), {7, 0}},
    {{.m = {16}, .n = {16}, .k = {8}, .a = {tf32}, .b = {tf32}, .c = {f32}, .d = {f32}}, since(80), {7, 0}},
    {{.m = {8}, .n = {8}, .k = {4}, .a = {f64}, .b = {f64}, .c = {f64}, .d = {f64}, .rounding = f64_roundings()}, since(80), {7, 0}},
    {{.a = {s8, u8}, .b = {s8, u8}}, since(72), {6, 3}},
    {{.m = {8}, .n = {8}, .k = {32}, .a = {s4, u4}, .b = {s4, u4}}, since(75), {6, 3}},
    {bits(BitOp::bit_xor), since(75), {6, 3}},
    {bits(BitOp::bit_and), since(80), {7, 1}},
  }, .rules = {shapes_have_256_results, satfinite_needs_integers, inputs_have_one_type,
               sub_byte_types_are_along_k, bits_need_an_operation}, .describe = describe_wmma}};
  // clang-format on
}

}  // namespace mmagen
