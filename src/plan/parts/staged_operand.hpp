// An operand in shared memory, between the threads that copy it and the warps that load fragments
// of it. Positions are in the tile's own terms: a row is a contiguous line.
#pragma once

#include "catalog/instruction.hpp"
#include "plan/gemm.hpp"

namespace mmagen {

enum class Content : std::uint8_t {
  operand,     ///< As the instruction takes it.
  codes,       ///< Of narrow weights, in the role of A.
  factors,     ///< Their scales and zero points, in the role of metadata.
  sum_scales,  ///< Scales as f32, with a line for each promotion interval. They make no fragments.
};

struct StagedOperand {
  Role role{};  ///< In the instruction.
  Content content = Content::operand;
  int bits = 0;  ///< Of an element in memory.
  bool k_contiguous = true;
  SharedTile tile;
  int padding = 0;  ///< Bytes after each tile, for the threads whose copy has no place in it.
  int stages = 0;
  int offset = 0;  ///< Of its first stage.

  [[nodiscard]] bool is_of_b() const { return belongs_to_b(role); }
  [[nodiscard]] int stage_bytes() const { return tile.bytes() + padding; }
  [[nodiscard]] int end() const { return offset + stages * stage_bytes(); }
};

}  // namespace mmagen
