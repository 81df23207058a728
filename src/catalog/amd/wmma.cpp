#include "catalog/amd/wmma.hpp"

#include "catalog/amd/layouts.hpp"
#include "catalog/amd/names.hpp"
#include "catalog/names/dotted.hpp"
#include "support/error.hpp"

namespace mmagen::amd {
namespace {

constexpr int side = 16;

std::string name_for(const Instruction& instruction) {
  const Form& f = instruction.form;
  const std::string scale = part_if(is_scaled(f), f.scale_block == 16 ? "_scale16" : "_scale");
  return formatted("{}{}_{}_{}", instruction.group, scale, product_name(f), inputs_name(f));
}

/// The accumulator's layout in wave32, from RDNA4 on.
Layout accumulator_layout(int m) { return dealt_along_k(side, m, 32, 8).transposed(); }

/// RDNA4's wave64 moves the upper half of wave32's registers, if there are two, to the new lanes.
Operand in_wave(int wave, Element type, const Layout& in_wave32) {
  Layout layout = in_wave32.simplified();
  if (wave == 64 && layout.slots() * bits_of(type) == 32) {
    layout.lane.push_back(only(0, 2));
  } else if (wave == 64) {
    layout.lane.push_back({2, present(layout.at(0, layout.slots() / 2))});
    layout.slot.back().radix /= 2;
  }
  return in_registers(type, layout);
}

/// gfx125x's A. Where it has 32 rows, the second 16 follow the first in the registers.
Layout stacked_input(int m, int k, Element type) {
  Layout layout = dealt_along_k(side, k, 32, longest_run(type));
  layout.slot.push_back({m / side, rows(side)});
  return layout;
}

/// A lane holds all the scales of a row. This is their layout when the thread selectors are 0.
Layout scale_layout(const Form& f, int m) {
  return {.lane = {{m, rows(1)}, only(0, 32 / m)}, .slot = {{f.k / f.scale_block, cols(1)}}};
}

void add_gfx125_sparsity(Instruction& instruction) {
  const Form& f = instruction.form;
  instruction.b =
      in_registers(f.b, dealt_along_k(side, f.k, 32, 2 * longest_run(f.b)).transposed());
  instruction.metadata = metadata_operand(f, dealt_along_k(side, stored_k(f), 32, stored_k(f)));
  instruction.unconfirmed = "A, B and metadata";
  if (f.c != f.d) {
    // D overwrites the first half of C's registers.
    instruction.d.layout.slot.push_back(only(0, 2));
    instruction.unconfirmed = "A, B, D and metadata";
  }
  if (present(instruction.metadata).registers() == 2) {
    // clang 22's builtin takes 32 of the 64 bits of indices, and leaves the rest undefined.
    instruction.builtin =
        dotted(instruction.intrinsic, f.d == Element::s32 ? "v8i32" : formatted("v8{}", f.d),
               "v8i32.v16i32.i64");
  }
}

}  // namespace

void describe_rdna3(Instruction& instruction) {
  const Form& f = instruction.form;
  const bool halves = bits_of(f.d) == 16;
  // A 16-bit result has the half of a register that opsel picks. Only `tied` keeps the other.
  set_names(instruction, name_for(instruction) + part_if(halves, "_tied"));
  instruction.mnemonic = "v_" + name_for(instruction);
  instruction.builtin += formatted("_w{}", f.wave);
  const Layout input{.lane = {{side, rows(1)}, copies(f.wave / side)}, .slot = {{f.k, cols(1)}}};
  instruction.a = in_registers(f.a, input);
  instruction.b = in_registers(f.b, input.transposed());
  Layout accumulator = dealt_along_k(side, side, f.wave, 1).transposed();
  if (halves) accumulator.slot.insert(accumulator.slot.begin(), only(0, 2));
  instruction.c = instruction.d = in_registers(f.d, accumulator);
}

void describe_rdna4(Instruction& instruction) {
  const Form& f = instruction.form;
  set_names(instruction, name_for(instruction));
  instruction.builtin += formatted("_w{}{}", f.wave, part_if(!is_sparse(f), "_gfx12"));
  // Each half of the wave has half of K: in two runs for 16-bit types, else in one.
  const auto input = [&](int k) {
    return dealt_along_k(side, k, 32, bits_of(f.a) == 16 ? k / 4 : k / 2);
  };
  instruction.a = in_wave(f.wave, f.a, input(stored_k(f)));
  instruction.b = in_wave(f.wave, f.b, input(f.k).transposed());
  instruction.c = instruction.d = in_wave(f.wave, f.d, accumulator_layout(f.m));
  if (is_sparse(f)) instruction.metadata = metadata_operand(f, instruction.a.layout);
}

void describe_gfx125(Instruction& instruction) {
  const Form& f = instruction.form;
  set_names(instruction, name_for(instruction));
  instruction.a = in_registers(f.a, stacked_input(f.m, stored_k(f), f.a));
  instruction.b = in_registers(f.b, stacked_input(f.n, f.k, f.b).transposed());
  instruction.c = in_registers(f.c, accumulator_layout(f.m));
  instruction.d = in_registers(f.d, accumulator_layout(f.m));
  if (is_sparse(f)) add_gfx125_sparsity(instruction);
  if (is_scaled(f)) {
    instruction.scale_a = in_registers(element_of(f.scale_a), scale_layout(f, f.m));
    instruction.scale_b = in_registers(element_of(f.scale_b), scale_layout(f, f.n).transposed());
  }
  if (f.scale_block == 16) instruction.unconfirmed = "the scales";
  if (f.m == 32) instruction.unconfirmed = is_scaled(f) ? "A, C, D and the scales" : "A, C and D";
}

}  // namespace mmagen::amd
