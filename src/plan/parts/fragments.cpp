#include "plan/parts/fragments.hpp"

#include <numeric>

#include "catalog/features.hpp"
#include "plan/pack/sparse_format.hpp"
#include "plan/parts/accumulator.hpp"

namespace mmagen {
namespace {

using Digits = std::vector<Digit>;

Position times(Position step, int count) { return {step.row * count, step.col * count}; }

/// Every radix of these instructions is a power of two.
Digits in_bits(const Digits& digits) {
  Digits bits;
  for (const Digit& digit : digits) {
    for (int below = 1; below < digit.radix; below *= 2)
      bits.push_back({2, times(digit.step, below)});
  }
  return bits;
}

/// With a row for each m or n, and K along it. A lane that the hardware ignores loads a copy.
Layout along_k(const Instruction& mma, Role role) {
  Layout layout = single_product(mma, role);
  if (belongs_to_b(role)) layout = layout.transposed();
  std::erase_if(layout.slot, [](const Digit& digit) { return digit.only.has_value(); });
  return {in_bits(layout.lane), in_bits(layout.slot)};
}

/// Takes the leading slots that lie side by side in a line, up to `most`.
int take_run(Digits& slots, int most) {
  int run = 1;
  while (run < most && !slots.empty() && slots.front().step == cols(run)) {
    slots.erase(slots.begin());
    run *= 2;
  }
  return run;
}

bool fits_ldmatrix(const FragmentPlan& plan, const StagedOperand& operand, const Layout& layout) {
  if (operand.bits != plan.slot_bits || operand.bits > 32) return false;
  const int per_register = 32 / operand.bits;
  Digits slots = layout.slot;
  return (operand.k_contiguous || operand.bits == 16) &&
         take_run(slots, per_register) == per_register &&
         layout.lane == in_bits({{4, cols(per_register)}, {8, rows(1)}});
}

/// A register is a matrix, so the low digits of the registers become the high ones of the lanes.
void use_ldmatrix(FragmentPlan& plan, const StagedOperand& operand, Layout layout) {
  take_run(layout.slot, 32 / operand.bits);
  if (!operand.k_contiguous) layout = layout.transposed();
  Digits matrices = layout.slot;
  std::ranges::copy(in_bits({{plan.instructions, plan.per_instruction}}),
                    std::back_inserter(matrices));
  plan.fetch = operand.k_contiguous ? Fetch::matrices : Fetch::transposed_matrices;
  plan.load_bytes = Gemm::vector_bytes;
  plan.loads.lane = {{8, rows(1)}};
  for (; plan.run < 4 && !matrices.empty(); plan.run *= 2) {
    plan.loads.lane.push_back(matrices.front());
    matrices.erase(matrices.begin());
  }
  plan.loads.lane.push_back(copies(4 / plan.run));
  plan.loads.slot = matrices;
}

void use_runs(FragmentPlan& plan, const StagedOperand& operand, Layout layout) {
  plan.run = take_run(layout.slot, operand.bits == plan.slot_bits ? 256 : 32 / plan.slot_bits);
  plan.load_bytes = std::gcd(plan.run * operand.bits / 8, Gemm::vector_bytes);
  plan.loads = layout;
}

int side_of(const Instruction& mma, Role role) {
  return belongs_to_b(role) ? product_size(mma).col : product_size(mma).row;
}

void load_values(FragmentPlan& plan, const Instruction& mma, const StagedOperand& operand) {
  const int side = side_of(mma, operand.role);
  const int depth = operand.role == Role::a ? stored_k(mma.form) : mma.form.k;
  plan.per_instruction = operand.k_contiguous ? rows(side) : cols(side);
  plan.per_step = operand.k_contiguous ? cols(depth) : rows(depth);
  const Layout layout = along_k(mma, operand.role);
  if (supports(*mma.target, Feature::ldmatrix) && fits_ldmatrix(plan, operand, layout)) {
    use_ldmatrix(plan, operand, layout);
  } else {
    use_runs(plan, operand, operand.k_contiguous ? layout : layout.transposed());
  }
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
  plan.loads = plan.loads.simplified();
  return plan;
}

}  // namespace mmagen
