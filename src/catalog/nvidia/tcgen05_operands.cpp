// Where tcgen05.mma's operands lie. The PTX ISA only draws the layouts in tensor memory; these
// follow the fragments of CUTLASS's mma_traits_sm100_frag.hpp, and extend them where it has none.
#include <bit>

#include "catalog/nvidia/tcgen05.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace mmagen {
namespace {

int rows_per_block(const Form& f) { return f.m / f.cta_group; }

/// A CTA with fewer rows than TMEM has lanes either uses half of each warp's lanes, or cuts N into
/// parts.
bool uses_half_of_the_lanes(const Form& f) {
  return rows_per_block(f) == 64 && !f.weight_stationary && (f.cta_group == 1 || is_sparse(f));
}

int parts_of_n(const Form& f) {
  return uses_half_of_the_lanes(f) ? 1 : tensor_memory_lanes / rows_per_block(f);
}

/// The lanes of an operand with M rows, given those of its first 16 and the step to N's next part.
std::vector<Digit> lanes_for(const Form& f, std::vector<Digit> digits, Position next_part = {}) {
  if (uses_half_of_the_lanes(f)) digits.push_back(only(0, 2));
  digits.insert(digits.end(), {{rows_per_block(f) / 16, rows(16)}, {parts_of_n(f), next_part}});
  return digits;
}

Operand in_tensor(Element type, Position size, const Layout& layout, int slot_bits) {
  Operand operand = in_registers(type, layout, slot_bits);
  operand.rows = size.row;
  operand.cols = size.col;
  operand.place = Place::tensor;
  return operand;
}

/// The bits that an element of A or B takes up: these two kinds give even e2m1 a byte.
int room_for(const Form& f, Element type) {
  return is_one_of(f.kind, {Kind::f8f6f4, Kind::mxf8f6f4}) ? 8 : bits_of(type);
}

Operand shared_input(const Form& f, Element type, Position size, Position share, Order order) {
  Operand operand = in_shared(type, size.row, size.col, order, f.swizzle);
  const bool by_rows = order == Order::row;
  operand.slot_bits = room_for(f, type);
  operand.tile.lines = by_rows ? share.row : share.col;
  operand.tile.line_bytes = (by_rows ? share.col : share.row) * operand.slot_bits / 8;
  return operand;
}

Operand tensor_a(const Form& f) {
  // tcgen05.st moves a power of two of columns.
  const auto slots = static_cast<int>(std::bit_ceil(static_cast<unsigned>(stored_k(f))));
  Operand a = in_tensor(f.a, {f.m, stored_k(f)},
                        {lanes_for(f, {{16, rows(1)}}), {{slots, cols(1)}}}, room_for(f, f.a));
  if (f.a == Element::e2m1 && a.slot_bits == 8) a.bit_offset = 2;
  return a;
}

/// An accumulator's element has a TMEM column to itself, even if it is an f16.
Operand accumulator(const Form& f) {
  const int columns = f.n / parts_of_n(f);
  return in_tensor(f.d, {f.m, f.n},
                   {lanes_for(f, {{16, rows(1)}}, cols(columns)), {{columns, cols(1)}}}, 32);
}

/// Two columns. Narrow types fill both with their lane's row. For wide types, the selector picks
/// one, which has half of K for each of two rows.
Operand metadata(const Form& f) {
  const Position size{f.m, stored_k(f)};
  if (bits_of(f.a) < 16) {
    const int unit = group_of(f.sparsity).unit_size;
    return in_tensor(Element::u8, size, {lanes_for(f, {{16, rows(1)}}), {{32, cols(unit)}}}, 2);
  }
  const int run = stored_k(f) / 2;
  return in_tensor(Element::u8, size,
                   {lanes_for(f, {{8, rows(1)}, {2, cols(run)}}),
                    {{run, cols(1)}, {2, rows(8)}, only(f.selector, 2)}},
                   16 / run);
}

/// `count` scales for each row, as selector 0 reads them. A column has up to four for each of 32
/// rows, and every warp of a part has a copy.
Layout scale_layout(int count, int columns, const Digit& parts = {}) {
  const int in_word = count <= 2 ? count : 4;
  return {{{32, rows(1)}, copies(4 / parts.radix), parts},
          {{in_word, cols(1)},
           only(0, 4 / in_word),
           {columns, rows(32)},
           {ceil_div(count, 4), cols(4)}}};
}

void add_scales(Instruction& instruction) {
  const Form& f = instruction.form;
  const int count = f.k / f.scale_block;
  const int parts = parts_of_n(f);
  const Layout for_a = scale_layout(count, rows_per_block(f) / 32);
  // B's scales take the room of a multiple of 128.
  const Layout for_b =
      scale_layout(count, ceil_div(f.n, 128) * 4 / parts, {parts, rows(f.n / parts)});
  instruction.scale_a = in_tensor(element_of(f.scale_a), {f.m, count}, for_a, 8);
  instruction.scale_b = in_tensor(element_of(f.scale_b), {count, f.n}, for_b.transposed(), 8);
}

/// Whether the form is missing from NumSim, the tcgen05 model of mlc-ai/TIRx-harness.
bool is_beyond_numsim(const Form& f) {
  if (f.kind == Kind::i8) return is_sparse(f);
  return is_one_of(f.kind, {Kind::mxf4, Kind::mxf4nvf4}) &&
         (is_sparse(f) || rows_per_block(f) < tensor_memory_lanes);
}

/// The PTX ISA allows these widths, and the assertions of CUTLASS's mma_sm100_umma.hpp do not.
bool cutlass_forbids_n(const Form& f) {
  if (f.kind == Kind::i8) return f.n == 24;
  const bool is_pair = f.cta_group == 2;
  const bool needs_double_steps = f.a_from == Place::tensor
                                      ? is_pair || f.m == tensor_memory_lanes
                                      : is_pair && is_sparse(f) && f.kind == Kind::f8f6f4;
  return needs_double_steps && f.n % (16 * f.cta_group) != 0;
}

/// What neither a fragment of CUTLASS's nor a run in NumSim confirms.
std::string unconfirmed_parts(const Form& f) {
  const bool half = uses_half_of_the_lanes(f);
  const bool modelled = !is_beyond_numsim(f);
  const bool plain_a = !is_sparse(f) && !is_scaled(f) && !f.weight_stationary && bits_of(f.a) >= 8;
  // NumSim ran A in tensor memory only on all lanes, and the smaller pairs only with this N.
  const bool a_has_run = modelled && rows_per_block(f) == tensor_memory_lanes;
  const bool scales_have_run = modelled && f.n == 64;
  std::vector<std::string> parts;
  const auto add_if = [&](bool is_unconfirmed, const char* part) {
    if (is_unconfirmed) parts.emplace_back(part);
  };
  add_if(f.a_from == Place::tensor && !plain_a && !a_has_run, "A in tensor memory");
  add_if(half && f.cta_group == 2 && !modelled, "the accumulator");
  add_if(half && is_sparse(f) && !modelled, "the metadata");
  add_if(is_scaled(f) && parts_of_n(f) > 1 && f.n % 128 != 0 && !scales_have_run, "B's scales");
  add_if(cutlass_forbids_n(f), "this N, which CUTLASS forbids");
  return parts.empty() ? "" : listing(parts, "and");
}

}  // namespace

void add_tcgen05_operands(Instruction& instruction) {
  const Form& f = instruction.form;
  instruction.a =
      f.a_from == Place::tensor
          ? tensor_a(f)
          : shared_input(f, f.a, {f.m, stored_k(f)}, {rows_per_block(f), stored_k(f)}, f.layout_a);
  instruction.b = shared_input(f, f.b, {f.k, f.n}, {f.k, f.n / f.cta_group}, f.layout_b);
  instruction.c = instruction.d = accumulator(f);
  if (is_sparse(f)) instruction.metadata = metadata(f);
  if (is_scaled(f)) add_scales(instruction);
  instruction.unconfirmed = unconfirmed_parts(f);
}

}  // namespace mmagen
