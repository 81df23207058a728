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
};

/// One for each input of the instruction, and for the scales of partial sums, one after the other
/// in shared memory. Only what cp.async copies gets all the `stages`.
std::vector<OperandPath> plan_operand_paths(const Gemm& gemm, const MainloopPlan& mainloop,
                                            const TileShape& tile, int stages);

}  // namespace mmagen
