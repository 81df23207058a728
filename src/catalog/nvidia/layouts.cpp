#include "catalog/nvidia/layouts.hpp"

#include <algorithm>

namespace mmagen::nvidia {
namespace {

constexpr int rows_per_warp = 16;

Digit warps(int m) { return {std::max(m / rows_per_warp, 1), rows(rows_per_warp)}; }
Digit row_halves(int m) { return {std::min(m, rows_per_warp) / 8, rows(8)}; }
int slots_per_register(int slot_bits) { return std::max(32 / slot_bits, 1); }

}  // namespace

Layout a_layout(int m, int k, int slot_bits) {
  const int run = slots_per_register(slot_bits);
  return {.lane = {{4, cols(run)}, {8, rows(1)}, warps(m)},
          .slot = {{run, cols(1)}, row_halves(m), {k / (4 * run), cols(4 * run)}}};
}

Layout b_layout(int k, int slot_bits) { return a_layout(8, k, slot_bits).transposed(); }

Layout accumulator_layout(int m, int n) {
  return {.lane = {{4, cols(2)}, {8, rows(1)}, warps(m)},
          .slot = {{2, cols(1)}, row_halves(m), {n / 8, cols(8)}}};
}

Operand metadata_operand(const Form& form, int slot_bits) {
  // A lane's register places 16 stored bytes of two rows, or, for narrower types, 16 units of one.
  // The selector says which lanes of a group of four are read when fewer than four are needed.
  const bool wide = slot_bits >= 16;
  const int unit = group_of(form.sparsity).unit_size;
  const int run = wide ? 128 / slot_bits : 16;
  const Digit along_k{stored_k(form) / (run * unit), cols(run * unit)};
  const Digit row_half{2, rows(8)};
  Layout layout{.lane = {along_k}, .slot = {{run, cols(unit)}}};
  if (wide) {
    layout.slot.push_back(row_half);
  } else {
    layout.lane.insert(layout.lane.begin(), row_half);
  }
  layout.lane.insert(layout.lane.end(),
                     {only(form.selector, 4 / layout.lanes()), {8, rows(1)}, warps(form.m)});
  return in_registers(Element::u8, layout, 32 / layout.slots());
}

}  // namespace mmagen::nvidia
