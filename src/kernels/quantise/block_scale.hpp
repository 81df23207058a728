// From a block's largest magnitude to its scale, and from its numbers to what is rounded.
#pragma once

#include "kernels/scale_reader.hpp"

namespace mmagen::kernels {

/// The larger of `so_far` and the magnitude of `x`, both as the bits of an f32. Compared so, a NaN
/// is largest of all.
ir::Value widest(const ir::Value& so_far, const ir::Value& x);
/// The largest such bits of each group of so many adjacent `lanes`, in all of them. It assigns to
/// the variable `bits`.
void share_widest(Scope& b, const ir::Value& bits, int lanes);

class BlockScale {
 public:
  BlockScale(Scope& b, const Quantised& matrix, const ScaleArguments& scales,
             const ir::Value& largest_bits);

  /// `blocks` are those of a row.
  void store(const ScalePlace& place, const ir::Value& blocks) const;
  /// `x` over the scale and the global factor.
  [[nodiscard]] ir::Value scaled(const ir::Value& x) const;

 private:
  Scope& b_;
  Scaling scaling_;
  const ScaleArguments& scales_;
  ir::Value code_;
  ir::Value inverse_;
  ir::Value remainder_;
};

}  // namespace mmagen::kernels
