// How a warp loads its fragments of one operand for a k-step from shared memory, whatever put it
// there.
#pragma once

#include "plan/parts/staged_operand.hpp"

namespace mmagen {

enum class Fetch : std::uint8_t {
  runs,      ///< Each lane loads its own runs of adjacent elements.
  matrices,  ///< ldmatrix
  transposed_matrices,
};

struct FragmentPlan {
  int instructions = 0;
  int registers = 0;  ///< Of each instruction.
  int slot_bits = 0;
  int bit_offset = 0;
  int steps_per_load = 1;  ///< So many k-steps use the same fragments.
  Position per_instruction;
  Position per_step;
  Fetch fetch = Fetch::runs;
  int run = 1;         ///< The elements of a run, or the matrices of an ldmatrix.
  int load_bytes = 0;  ///< That one instruction loads in one lane.
  /// Where each load of each lane starts. With ldmatrix its slots cover all the instructions, else
  /// one.
  Layout loads;
};

/// For so many `instructions`, which lie side by side. Only the operand's tile may still change.
FragmentPlan plan_fragments(const Instruction& mma, const StagedOperand& operand, int instructions);

}  // namespace mmagen
