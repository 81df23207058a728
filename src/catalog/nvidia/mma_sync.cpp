#include "catalog/nvidia/mma_sync.hpp"

#include "catalog/names/dotted.hpp"
#include "catalog/nvidia/layouts.hpp"

namespace mmagen {
namespace {

using enum Element;

bool is_fp8(Element type) { return type == e4m3 || type == e5m2; }
int scales_per_row(const Form& f) { return f.k / f.scale_block; }

std::string mnemonic(const Form& f, bool with_scale_vector) {
  const std::string sp = f.metadata == Metadata::ordered ? "sp::ordered_metadata" : "sp";
  return dotted("mma", part_if(is_sparse(f), sp), "sync.aligned", shape_name(f), f.layout_a,
                f.layout_b, part_if(f.kind != Kind::none, formatted("kind::{}", f.kind)),
                part_if(is_scaled(f), "block_scale"),
                with_scale_vector ? formatted("scale_vec::{}X", scales_per_row(f)) : "",
                part_if(f.satfinite, "satfinite"), f.d, f.a, f.b, f.c,
                part_if(is_scaled(f), f.scale_a), part_if(f.rounding != Rounding::none, f.rounding),
                part_if(f.a == b1, dotted(f.bit_op, "popc")));
}

bool llvm_can_select(const Form& f, const Target& target) {
  if (f.rounding != Rounding::none) return false;
  if (f.kind == Kind::f8f6f4) return f.k != 16 && target.sm >= 120;
  if (f.a == b1) return target.sm >= 80;
  if (is_scaled(f)) return f.scale_a != Scale::ue8m0 || scales_per_row(f) != 4;
  return !is_sparse(f) || !is_fp8(f.a) || f.d != f16;
}

std::string intrinsic(const Form& f) {
  std::string types = dotted(f.a, part_if(f.a != f.b, f.b));
  if (f.a == f16) types = dotted(f.d, f.c);
  if (!is_integer(f.a) && bits_of(f.a) <= 8) types = dotted(f.d, f.a, f.b, f.c);
  const std::string kind = is_scaled(f) ? dotted(f.kind, formatted("scale.{}x", scales_per_row(f)))
                                        : part_if(f.kind != Kind::none, dotted("kind", f.kind));
  return dotted("llvm.nvvm.mma", part_if(is_sparse(f), "sp"),
                part_if(f.metadata == Metadata::ordered, "ordered.metadata"),
                part_if(is_scaled(f), "block.scale"), part_if(f.a == b1, dotted(f.bit_op, "popc")),
                shape_name(f), f.layout_a, f.layout_b, kind, part_if(f.satfinite, "satfinite"),
                types, part_if(is_scaled(f), f.scale_a));
}

/// Four products at once, each on lanes 4i to 4i + 3 and the four lanes 16 above them.
void add_volta_operands(Instruction& instruction) {
  const Form& f = instruction.form;
  const auto on_quad_pairs = [](std::vector<Digit> quad, std::vector<Digit> slot) {
    quad.insert(quad.end(), {{4, blocks(1)}, {2, rows(4)}});
    return Layout{std::move(quad), std::move(slot)};
  };
  const auto input = [&](bool along_k) {
    return along_k ? on_quad_pairs({{4, rows(1)}}, {{4, cols(1)}})
                   : on_quad_pairs({{4, cols(1)}}, {{4, rows(1)}});
  };
  const auto accumulator = [&](Element type) {
    return in_registers(type, type == f16
                                  ? on_quad_pairs({{4, rows(1)}}, {{8, cols(1)}})
                                  : on_quad_pairs({{2, rows(1)}, {2, cols(2)}},
                                                  {{2, cols(1)}, {2, rows(2)}, {2, cols(4)}}));
  };
  instruction.a = in_registers(f16, input(f.layout_a == Order::row));
  instruction.b = in_registers(f16, input(f.layout_b == Order::col).transposed());
  instruction.c = accumulator(f.c);
  instruction.d = accumulator(f.d);
}

void add_operands(Instruction& instruction) {
  const Form& f = instruction.form;
  // These kinds give every element a byte: e2m1 sits in its middle, a 6-bit type at its bottom.
  const bool in_bytes = f.kind == Kind::f8f6f4 || f.kind == Kind::mxf8f6f4;
  const int slot_bits = in_bytes ? 8 : bits_of(f.a);
  const auto input = [&](Element type, const Layout& layout) {
    return in_registers(type, layout, slot_bits, in_bytes && type == e2m1 ? 2 : 0);
  };
  instruction.a = input(f.a, nvidia::a_layout(f.m, stored_k(f), slot_bits));
  instruction.b = input(f.b, nvidia::b_layout(f.k, slot_bits));
  instruction.c = instruction.d = in_registers(f.d, nvidia::accumulator_layout(f.m, f.n));
  if (is_sparse(f)) instruction.metadata = nvidia::metadata_operand(f, slot_bits);
  if (!is_scaled(f)) return;
  // The layout of the scales when the thread-id and byte-id selectors are 0.
  const int count = scales_per_row(f);
  const std::vector<Digit> bytes{{count, cols(1)}, only(0, 4 / count)};
  instruction.scale_a =
      in_registers(element_of(f.scale_a), {{{2, rows(8)}, only(0, 2), {8, rows(1)}}, bytes});
  instruction.scale_b =
      in_registers(element_of(f.scale_b), Layout{{only(0, 4), {8, rows(1)}}, bytes}.transposed());
}

std::string emulated_as(std::string_view what, std::string_view native) {
  return formatted("runs as {}; the native form is {}", what, native);
}

}  // namespace

// These expansions were read from the SASS that ptxas writes.
std::string warp_level_emulation(const Form& f, const Target& target) {
  const int sm = target.sm;
  if (f.a == f16 && f.k == 4 && sm >= 80) {
    return emulated_as("shuffles and scalar multiplies", "m16n8k16");
  }
  if (is_fp8(f.a) && sm >= 90 && sm < 120) {
    return emulated_as("conversions and f16 products", sm == 90 ? "wgmma, on sm_90a" : "tcgen05");
  }
  if ((f.a == s4 || f.a == u4) && sm >= 90)
    return emulated_as("unpacking and 8-bit products", "s8 or u8");
  if (f.a == b1 && sm >= 100) return emulated_as("unpacking and 8-bit products", "u8");
  if (f.bit_op == BitOp::bit_xor && sm == 90) return emulated_as("two products", "bit_op and");
  if (f.a == f64 && f.m == 16 && sm >= 100) return emulated_as("several m8n8k4 products", "m8n8k4");
  if (f.family == Family::mma && f.m == 8 && bits_of(f.a) == 8 && sm >= 100) {
    return emulated_as("a product of twice the size", "m16n8k16");
  }
  if (f.metadata == Metadata::standard && sm >= 100) {
    return emulated_as("a reordering of A and then the product", "ordered metadata");
  }
  return "";
}

void describe_mma_sync(Instruction& instruction) {
  const Form& f = instruction.form;
  instruction.mnemonic = mnemonic(f, is_scaled(f));
  if (f.kind == Kind::mxf8f6f4 || f.kind == Kind::mxf4) instruction.aliases = {mnemonic(f, false)};
  if (llvm_can_select(f, *instruction.target)) instruction.intrinsic = intrinsic(f);
  if (f.metadata == Metadata::ordered) instruction.min_ptx = std::max(instruction.min_ptx, {8, 5});
  instruction.emulation = warp_level_emulation(f, *instruction.target);
  (f.blocks == 4 ? add_volta_operands : add_operands)(instruction);
}

}  // namespace mmagen
