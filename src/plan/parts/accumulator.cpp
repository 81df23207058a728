#include "plan/parts/accumulator.hpp"

#include <algorithm>

namespace mmagen {

Position product_size(const Instruction& mma) {
  const int across = mma.form.blocks == 1 ? 1 : 2;
  return {mma.form.m * across, mma.form.n * across};
}

Layout single_product(const Instruction& mma, Role role) {
  Layout layout = mma.operand(role)->layout;
  const auto blocks = std::ranges::find(layout.lane, Digit{4, mmagen::blocks(1)});
  if (blocks == layout.lane.end()) return layout;
  *blocks = {2, rows(role == Role::b ? 0 : mma.form.m)};
  layout.lane.insert(blocks + 1, {2, cols(role == Role::a ? 0 : mma.form.n)});
  return layout;
}

AccumulatorPlan plan_accumulator(const Instruction& mma, Element type, int down, int across) {
  Layout layout = single_product(mma, Role::d);
  if (layout.lanes() > mma.form.wave) layout.lane.pop_back();  // wgmma's last digit counts warps.
  std::erase_if(layout.slot, [](const Digit& digit) { return digit.only.has_value(); });
  const Position size = product_size(mma);
  layout.slot.insert(layout.slot.end(), {{across, cols(size.col)}, {down, rows(size.row)}});
  return {.type = type,
          .layout = layout.simplified(),
          .registers = down * across * mma.d.registers(),
          .warp_rows = layout.extent().row,
          .atom_rows = down * size.row};
}

}  // namespace mmagen
