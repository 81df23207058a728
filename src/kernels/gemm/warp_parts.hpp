// The parts of the warp-level GEMM kernel. A step is one tile's depth of K; a slice is one
// instruction's.
#pragma once

#include "kernels/gemm/tile_order.hpp"
#include "plan/warp_plan.hpp"

namespace mmagen::kernels {

/// One plane, with the names that the generated code gives it.
struct PlaneParts {
  PlaneParts(KernelParts& its_kernel, const WarpPlan& its_plan, const Plane& its_plane);

  [[nodiscard]] bool is_of_b() const {
    return plane.role == Role::b || plane.role == Role::scale_b;
  }
  [[nodiscard]] bool is_scales() const { return plane.role >= Role::scale_a; }
  [[nodiscard]] const GemmInput& input() const { return is_of_b() ? plan.gemm.b : plan.gemm.a; }
  /// The tile's rows of A or columns of B, and the matrix's.
  [[nodiscard]] int extent() const { return plan.tile.at(is_of_b() ? 1 : 0); }
  [[nodiscard]] const char* size_name() const { return is_of_b() ? "n" : "m"; }
  /// Whether packing has padded it to whole tiles.
  [[nodiscard]] bool is_padded() const { return input().is_sparse() || input().is_expanded(); }
  /// One thread's registers for a copy in flight.
  [[nodiscard]] ir::Variable held() const;
  /// Those and `is_pending`; for cp.async, `destination`, `source` and `is_pending`.
  [[nodiscard]] std::vector<ir::Variable> copy_state() const;
  [[nodiscard]] ir::Variable fragments(std::string variable) const;

  /// A lane's own address in a step's stage, and the address so many lines and bytes on from it.
  /// These have no bit in common with the lane's own line and byte.
  [[nodiscard]] ir::Value address(const ir::Value& step, const ir::Value& line,
                                  const ir::Value& byte) const;
  [[nodiscard]] ir::Value beside(const ir::Value& address, const ir::Value& lines,
                                 const ir::Value& bytes) const;

  const KernelParts& kernel;
  const WarpPlan& plan;
  const Plane& plane;
  std::string name;
  ir::FunctionRef stage;     ///< (step): the address of its tile.
  ir::FunctionRef position;  ///< (line, byte): where that lies in a tile.
};

// `first` is the block's first row of A or column of B.

// A copy has two halves, and `copy_state` lies between them. `copy(state..., step, first[, batch],
// ...)` does all that is rare, and sets `is_pending` if it has left the usual case to the second
// half.
ir::FunctionRef copy_values(const PlaneParts& parts);
ir::FunctionRef copy_scales(const PlaneParts& parts);
/// `deliver(state..., step)` stores what was loaded into registers.
ir::FunctionRef deliver_values(const PlaneParts& parts);
ir::FunctionRef deliver_scales(const PlaneParts& parts);
/// `send(state..., slice, ...)` starts one slice's share of the cp.asyncs.
ir::FunctionRef send_values(const PlaneParts& parts);

/// An array parameter like `array` that is only read.
ir::Value read_only(Scope& b, ir::Variable array);

/// `load(fragments, step, slice, first)`, where `first` is the warp's first instruction in the
/// tile.
ir::FunctionRef load_fragments(const PlaneParts& parts);

/// The array of one of the instruction's operands, for all of a warp's instructions.
ir::Variable operand_fragments(const WarpPlan& plan, Role role, std::string name);

/// `multiply(acc, fragments...)`, with an array for each input of the instruction.
ir::FunctionRef multiply_fragments(const KernelParts& kernel, const WarpPlan& plan,
                                   const ir::Variable& acc);

/// The instruction on plain arrays, since a GEMM's source has no fragment types.
ir::FunctionRef bare_instruction(const KernelParts& kernel, const Instruction& mma);

}  // namespace mmagen::kernels
