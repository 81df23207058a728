// The accumulator that a main loop leaves in registers, as the epilogue finds it.
#pragma once

#include "catalog/instruction.hpp"

namespace mmagen {

struct AccumulatorPlan {
  Element type{};
  /// A warp's part of one atom, from the catalog's lane map. It has no unused slots.
  Layout layout;
  int registers = 0;  ///< For each atom, in each thread. f16 goes two to a register.
  int warp_rows = 0;  ///< Of `layout`.
  /// A warp may have a part of several atoms, one above the other. An atom is what one wgmma
  /// computes; a main loop of warps' own instructions has one, as large as the warp's tile.
  int atoms = 1;
  int atom_rows = 0;

  [[nodiscard]] int warps_per_atom() const { return atom_rows / warp_rows; }
};

/// For `down` x `across` instructions in each warp.
AccumulatorPlan plan_accumulator(const Instruction& mma, Element type, int down, int across);

/// An operand's lane map for one product. Volta's four make one of 16 x 16, two by two.
Layout single_product(const Instruction& mma, Role role);
/// The rows and columns of that product.
Position product_size(const Instruction& mma);

}  // namespace mmagen
