// An operand in shared memory, between the threads that copy it and the warps that load fragments
// of it. Positions are in the tile's own terms: a row is a contiguous line.
#pragma once

#include "catalog/instruction.hpp"
#include "plan/gemm.hpp"

namespace mmagen {

/// Lines of `pitch` bytes, in which pieces of `granule` bytes trade places to spread over the
/// banks.
struct StagedTile {
  int lines = 0;
  int line_bytes = 0;
  int pitch = 0;
  int every = 1;   ///< So many lines in a row are permuted alike,
  int period = 1;  ///< in so many ways.
  int granule = Gemm::vector_bytes;

  [[nodiscard]] int bytes() const { return lines * pitch; }
  [[nodiscard]] int chunks_per_line() const { return pitch / Gemm::vector_bytes; }
  /// The most bytes that stay together.
  [[nodiscard]] int piece_bytes() const { return std::min(granule, Gemm::vector_bytes); }

  /// `Number` is an integer or a value of the IR.
  template <class Number>
  [[nodiscard]] Number offset(const Number& line, const Number& byte) const {
    return line * pitch + (byte ^ (line / every % period * granule));
  }
};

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
  StagedTile tile;
  int stages = 0;
  int offset = 0;  ///< Of its first stage.

  [[nodiscard]] bool is_of_b() const { return belongs_to_b(role); }
  [[nodiscard]] int end() const { return offset + stages * tile.bytes(); }
};

}  // namespace mmagen
