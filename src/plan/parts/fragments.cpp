#include "plan/parts/fragments.hpp"

#include <numeric>

#include "catalog/features.hpp"
#include "plan/pack/sparse_format.hpp"
#include "plan/parts/accumulator.hpp"

namespace mmagen {
namespace {

using Digits = std::vector<Digit>;

/// With a row for each m or n, and K along it. A lane that the hardware ignores loads a copy.
Layout along_k(const Instruction& mma, Role role) {
  Layout layout = single_product(mma, role);
  if (belongs_to_b(role)) layout = layout.transposed();
  std::erase_if(layout.slot, [](const Digit& digit) { return digit.only.has_value(); });
  return layout;
}

void use_runs(FragmentPlan& plan, const StagedOperand& operand, const Layout& layout) {
  Layout places = numbered(layout);
  plan.run = take_run(places.slot, operand.bits == plan.slot_bits ? 256 : 32 / plan.slot_bits);
  plan.access = {.kind = Access::Kind::vectors,
                 .bytes = std::gcd(plan.run * operand.bits / 8, SharedTile::chunk_bytes),
                 .places = places};
}

int side_of(const Instruction& mma, Role role) {
  return belongs_to_b(role) ? product_size(mma).col : product_size(mma).row;
}

void load_values(FragmentPlan& plan, const Instruction& mma, const StagedOperand& operand) {
  const int side = side_of(mma, operand.role);
  const int depth = operand.role == Role::a ? stored_k(mma.form) : mma.form.k;
  plan.per_instruction = operand.k_contiguous ? rows(side) : cols(side);
  plan.per_step = operand.k_contiguous ? cols(depth) : rows(depth);
  const Layout of_one =
      operand.k_contiguous ? along_k(mma, operand.role) : along_k(mma, operand.role).transposed();
  if (supports(*mma.target, Feature::ldmatrix) && operand.bits == plan.slot_bits) {
    // One ldmatrix can fill the registers of several instructions.
    Layout of_all = of_one;
    of_all.slot.push_back({plan.instructions, plan.per_instruction});
    if (const std::optional<Access> access = matrix_access(numbered(of_all), operand.bits)) {
      plan.access = *access;
      return;
    }
  }
  use_runs(plan, operand, of_one);
}

/// Packing has left each lane's registers ready: a line has an instruction's rows, k-step by
/// k-step.
void load_metadata(FragmentPlan& plan, const Instruction& mma, const StagedOperand& operand) {
  const Layout packed = packed_metadata(mma);
  plan.slot_bits = operand.bits;
  plan.per_instruction = rows(1);
  plan.per_step = cols(packed.extent().col);
  use_runs(plan, operand, packed);
}

/// A line has one k-step's scales of every row, so that lanes read adjacent bytes.
void load_scales(FragmentPlan& plan, const Instruction& mma, const StagedOperand& operand) {
  const int count = mma.form.k / mma.form.scale_block;
  plan.per_instruction = cols(side_of(mma, operand.role) * count);
  plan.per_step = rows(1);
  Layout layout = along_k(mma, operand.role);
  for (Digits* digits : {&layout.lane, &layout.slot}) {
    for (Digit& digit : *digits) digit.step = cols(digit.step.row * count + digit.step.col);
  }
  use_runs(plan, operand, layout);
}

}  // namespace

FragmentPlan plan_fragments(const Instruction& mma, const StagedOperand& operand,
                            int instructions) {
  const Operand& held = *mma.operand(operand.role);
  FragmentPlan plan{.instructions = instructions,
                    .registers = held.registers(),
                    .slot_bits = held.slot_bits,
                    .bit_offset = held.bit_offset};
  if (operand.role == Role::metadata) {
    load_metadata(plan, mma, operand);
  } else if (is_scale(operand.role)) {
    load_scales(plan, mma, operand);
  } else {
    load_values(plan, mma, operand);
  }
  plan.access.places = plan.access.places.simplified();
  return plan;
}

}  // namespace mmagen
