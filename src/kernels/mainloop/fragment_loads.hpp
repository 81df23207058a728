// A warp's fragments of one operand for a k-step, from shared memory.
#pragma once

#include "kernels/pipeline/operand_ring.hpp"
#include "plan/pack/weight_format.hpp"
#include "plan/parts/fragments.hpp"

namespace mmagen::kernels {

/// An operand as a warp loads it.
struct FragmentSource {
  const OperandRing& ring;
  const FragmentPlan& plan;
  ir::Scalar type;  ///< Of its registers.

  /// An array for all of the warp's instructions.
  [[nodiscard]] ir::Variable fragments(std::string name) const {
    return ir::array_of(std::move(name), type, plan.instructions * plan.registers,
                        ir::Storage::variable);
  }
};

// Each is `load(fragments, k_block, k_step, first)`, where `first` is the warp's first instruction
// in the tile.
ir::FunctionRef load_fragments(const FragmentSource& source);
/// For codes or factors.
ir::FunctionRef load_packed_weights(const FragmentSource& source, const WeightFormat& format);

}  // namespace mmagen::kernels
