// Each operand's way in a kernel without TMA: threads copy it to a ring of tiles in shared memory,
// and warps load their fragments from there.
#pragma once

#include "plan/parts/copy.hpp"
#include "plan/parts/fragments.hpp"
#include "plan/parts/mainloop.hpp"

namespace mmagen {

struct OperandPath {
  CopyPlan copy;
  StagedOperand staged;
  FragmentPlan fragments;

  /// Of a thread's share of a stage, if buffer loads copy it.
  [[nodiscard]] int chunks() const { return staged.stage_bytes() / copy.sweep_bytes(); }
};

/// How everything but scales reaches shared memory, and the tiles that each side has there.
struct OperandStaging {
  CopyPlan::Kind kind{};
  int a_stages = 0;
  int b_stages = 0;
};

/// One for each input of the instruction, and for the scales of partial sums, one after the other
/// in shared memory.
std::vector<OperandPath> plan_operand_paths(const Gemm& gemm, const MainloopPlan& mainloop,
                                            const TileShape& tile, const OperandStaging& staging);
/// Lays their rings out anew, and gives the bytes that they take.
int place_in_shared(std::vector<OperandPath>& paths);

}  // namespace mmagen
