// How a warp loads its fragments of one operand for a k-step from shared memory, whatever put it
// there.
#pragma once

#include "plan/parts/staged_operand.hpp"
#include "plan/smem/access.hpp"

namespace mmagen {

struct FragmentPlan {
  int instructions = 0;
  int registers = 0;  ///< Of each instruction.
  int slot_bits = 0;
  int bit_offset = 0;
  int steps_per_load = 1;  ///< So many k-steps use the same fragments.
  Position per_instruction;
  Position per_step;
  /// Matrices, whose steps cover all the instructions; or each lane's own runs of adjacent
  /// elements, for one instruction.
  Access access;
  int run = 1;  ///< The elements of a run, which may take several loads.
};

/// For so many `instructions`, which lie side by side. Only the operand's tile may still change.
FragmentPlan plan_fragments(const Instruction& mma, const StagedOperand& operand, int instructions);

}  // namespace mmagen
