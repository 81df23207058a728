// A sparse input as packing leaves it: for each batch the kept values, K contiguous, and then the
// metadata, as each lane's registers. Both are padded to whole tiles.
#pragma once

#include "catalog/instruction.hpp"
#include "plan/gemm.hpp"

namespace mmagen {

struct SparseFormat {
  GemmInput input;
  /// The lane map of a step's metadata. A step is one instruction, or one tcgen05.cp.
  Operand metadata;
  int step_rows = 0;
  int step_k = 0;
  int tile_rows = 0;
  int tile_k = 0;
  bool pairs_rows = false;  ///< See paired_rows.hpp.

  // Of one tile. A line of metadata serves the rows of one step.
  int value_line_bytes = 0;
  int metadata_lines = 0;
  int metadata_line_bytes = 0;

  [[nodiscard]] int value_bytes() const { return tile_rows * value_line_bytes; }
  [[nodiscard]] int metadata_bytes() const { return metadata_lines * metadata_line_bytes; }
};

/// Which word of a packed k-step each register of a warp's metadata is. A lane that the instruction
/// does not read has none of its own.
Layout packed_metadata(const Instruction& mma);

}  // namespace mmagen
