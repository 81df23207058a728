// One operand of a warp-level GEMM on its way from global memory, through a ring of tiles in shared
// memory, into fragments. Everything is in the tile's own terms: a row is a contiguous line.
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

enum class Fetch : std::uint8_t {
  runs,  ///< Each lane loads its own runs of adjacent elements.
  matrices,
  transposed_matrices,  ///< These two are ldmatrix.
};

enum class Content : std::uint8_t {
  operand,
  codes,       ///< Of narrow weights, in A's role,
  factors,     ///< and theirs, in the role of metadata.
  sum_scales,  ///< As f32, with a line for each partial sum. They are no fragments.
};

struct Plane {
  Role role{};  ///< In the instruction.
  Content content = Content::operand;
  int bits = 0;               ///< Of an element in memory.
  bool asynchronous = false;  ///< By cp.async; else through registers, one step ahead.
  bool k_contiguous = true;   ///< In the tile.
  bool pairs_rows = false;    ///< In global memory; see paired_rows.hpp.
  StagedTile tile;
  int stages = 0;
  int offset = 0;           ///< Of its ring in shared memory.
  int steps_per_tile = 1;   ///< More if a group of weights is deeper than a step.
  int slices_per_load = 1;  ///< So many slices use the same fragments, or the same line of scales.

  // A warp's fragments for one slice of K.
  int instructions = 0;
  int registers = 0;  ///< Of each instruction.
  int slot_bits = 0;
  int bit_offset = 0;
  Position per_instruction;
  Position per_slice;
  Fetch fetch = Fetch::runs;
  int run = 1;  ///< The elements of a run, or the matrices of an ldmatrix.
  /// Where each load of each lane starts. With ldmatrix its slots cover all the instructions, else
  /// one.
  Layout loads;

  /// The bytes that one instruction loads in one lane.
  [[nodiscard]] int load_bytes() const;
};

/// How a block's tile is cut up.
struct Tiling {
  std::array<int, 3> tile{};   ///< m, n and k
  std::array<int, 2> warps{};  ///< Down and across.
  int stages = 0;
};

/// An operand's lane map for one product. Volta's four make one of 16 x 16, two by two.
Layout single_product(const Instruction& mma, Role role);
/// The rows and columns of that product.
Position product_size(const Instruction& mma);

/// Which word of a packed slice each register of a warp's metadata is. A lane that the instruction
/// does not read has none of its own.
Layout packed_metadata(const Instruction& mma);
/// A plane for each input of the instruction, one after the other in shared memory.
std::vector<Plane> planes_for(const Gemm& gemm, const Instruction& mma, const Tiling& tiling);

}  // namespace mmagen
