// Where a k-block's tile of one operand lies in global memory, for the function that begins its
// copy.
#pragma once

#include "kernels/load/chunks.hpp"

namespace mmagen::kernels {

/// The lines in memory that `count` of the tile's stand for. They differ where it interleaves
/// halves.
ir::Value lines_in_memory(const Scope& b, const CopyParts& parts, const ir::Value& count);

class TileSource {
 public:
  /// Adds the parameters `k_block, first[, batch]` to `b`.
  TileSource(Scope& b, const CopyParts& parts);

  [[nodiscard]] Chunks chunks() const;
  /// The same for a rare path, whose addresses must not be hoisted out of the main loop.
  [[nodiscard]] Chunks rare_chunks() const;

  /// The tile's elements along K.
  [[nodiscard]] int depth() const;

  /// Whether whole chunks lie in memory as they do in the tile.
  [[nodiscard]] ir::Value is_aligned() const;
  [[nodiscard]] ir::Value has_whole_k() const { return k_left == depth() && starts_inside(); }
  [[nodiscard]] ir::Value is_inside() const;
  [[nodiscard]] ir::Value lines_left() const { return operand.k_contiguous ? across_left : k_left; }
  [[nodiscard]] ir::Value length_left() const {
    return operand.k_contiguous ? k_left : across_left;
  }
  /// Whether a line that has any of the work's elements starts with one.
  [[nodiscard]] ir::Value has_whole_starts() const {
    return operand.k_contiguous ? starts_inside() : ir::literal(ir::Scalar::boolean, 1);
  }
  /// One of the tile's lines.
  struct Line {
    ir::Value exists;
    ir::Value in_memory;  ///< Counted from `origin`.
  };
  [[nodiscard]] Line line_at(const ir::Value& line) const;
  /// In bytes from the matrix's start.
  [[nodiscard]] ir::Value offset_of(const ir::Value& in_memory, const ir::Value& byte) const;

  /// Fills the thread's chunks element by element, with zeros past the edges.
  void gather(const Chunks& own) const;

  const StagedOperand& operand;
  const MatrixArguments matrix;
  const RowMap& map;  ///< Where it has one, `origin` lies in the matrix's first row.
  ir::Value k_block;
  ir::Value origin;  ///< The index of the tile's first element.
  ir::Value k_left;
  ir::Value across_left;

 private:
  [[nodiscard]] bool is_along_k() const { return plan_.is_padded() || plan_.input.k_contiguous; }
  [[nodiscard]] bool groups_k() const { return b_.args.groups.kind == Grouping::k; }
  [[nodiscard]] ir::Value starts_inside() const {
    return groups_k() ? k_skipped_ <= 0 : ir::literal(ir::Scalar::boolean, 1);
  }

  Scope& b_;
  const CopyParts& parts_;
  const CopyPlan& plan_ = parts_.plan;
  ir::Value first_;
  ir::Value k_skipped_;  ///< With groups of K: how much of the k-block lies before the work's.
};

}  // namespace mmagen::kernels
