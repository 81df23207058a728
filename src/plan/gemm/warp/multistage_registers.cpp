#include "plan/gemm/warp/multistage_registers.hpp"

#include "support/arithmetic.hpp"

namespace mmagen {
namespace {

/// For two k-steps of its fragments, and for its copies in flight.
int registers_needed(const OperandPath& path, const Instruction& mma) {
  const auto& [copy, staged, fragments] = path;
  const int of_one_step = fragments.instructions * fragments.registers * mma.d.register_bits() / 32;
  int count = 2 * of_one_step;
  // Elements that are loaded one by one need addresses, and each a register until it is packed.
  if (!fragments.access.moves_matrices() && !staged.k_contiguous) count += of_one_step + 16;
  if (fragments.instructions > 0 && fragments.access.bytes < 4) {
    // AMD's back end starts the next k-step's loads early.
    const int steps_in_flight = mma.target->vendor() == Vendor::amd ? 2 : 1;
    count += steps_in_flight * fragments.instructions * fragments.access.places.slots() *
             fragments.run * staged.bits / 8 / fragments.access.bytes;
  }
  const int per_register = is_scale(staged.role) ? staged.bits / 8 : 4;
  if (!copy.is_asynchronous())
    count += 2 * ceil_div(staged.tile.bytes(), per_register * copy.threads);
  return count;
}

}  // namespace

int registers_allowed(const KernelPlan& plan) {
  const Instruction& mma = plan.mainloop.mma;
  const Target& target = *mma.target;
  // ptxas needs the rest to expand an emulated instruction.
  const int if_emulated = is_sparse(mma.form) ? 110 : 150;
  const int in_thread = mma.emulation.empty() ? target.registers : if_emulated;
  if (target.vendor() == Vendor::nvidia) return std::min(in_thread, 65536 / plan.threads);
  // Past 256, CDNA's registers hold only accumulators. Half of gfx125x's leave room for two waves.
  return std::min(target.generation == Generation::gfx125 ? 512 : 256, 131072 / plan.threads);
}

int registers_needed(const KernelPlan& plan) {
  const Instruction& mma = plan.mainloop.mma;
  const int accumulator = plan.mainloop.accumulator.registers;
  const int width = mma.d.register_bits() / 32;
  const std::vector<OperandPath>& operands = plan.operands();
  const bool is_amd = mma.target->vendor() == Vendor::amd;
  int count = accumulator * width + (is_amd ? 56 : 40);
  if (plan.gemm.scales_partial_sums()) {
    count += accumulator * 5 / 4;  // The totals, and the scales.
    // With groups, no uniform register holds the place of each column's own scale.
    if (plan.gemm.options.groups_rows() && plan.gemm.b.scales_sums() &&
        plan.gemm.b.lines_sharing_scales() == 1 && !is_amd)
      count += 24;
  } else if (plan.mainloop.promotes()) {
    count += 32;  // For the products not yet added.
  }
  // ptxas expands weights just before their products.
  if (plan.gemm.expands_weights())
    count += (is_amd ? operands.front().fragments.instructions : 1) *
             plan.mainloop.weights()->registers();
  for (const OperandPath& path : operands) count += registers_needed(path, mma);
  // A group's place and bounds are in registers, and so then is each input's address.
  const GemmOptions& options = plan.gemm.options;
  const int for_inputs = options.groups_rows() && mma.emulation.empty()
                             ? 12 * static_cast<int>(options.epilogue.inputs.size())
                             : 0;
  // The loads of C are in flight beside results that scales have made.
  const int for_c =
      options.epilogue.beta && !is_amd && (plan.gemm.a.scaling || plan.gemm.b.scaling) ? 32 : 0;
  if (options.groups_rows() && !plan.operands().front().copy.is_asynchronous() && !is_amd)
    count += 24;
  // The epilogue widens f16 accumulators.
  return std::max(count, accumulator * 32 / std::min(bits_of(plan.gemm.accumulator), 32) * width +
                             96 + for_inputs + for_c);
}

int registers_to_spare(const KernelPlan& plan) {
  if (!plan.mainloop.promotes()) return 0;
  if (plan.gemm.scales_partial_sums()) {
    // ptxas starts the products of a k-block's later intervals before it has scaled the first's.
    const int intervals = plan.schedule.tile.k / plan.mainloop.promotion_k;
    const bool is_amd = plan.mainloop.mma.target->vendor() == Vendor::amd;
    return is_amd ? 0 : plan.mainloop.accumulator.registers * (intervals - 1);
  }
  // Its products wait for no sum, so ptxas starts many before it adds any.
  return std::max(plan.mainloop.accumulator.registers * std::min(plan.mainloop.k_steps, 4) / 2 - 32,
                  0);
}

}  // namespace mmagen
