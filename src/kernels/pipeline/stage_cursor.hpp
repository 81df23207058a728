// The addresses of a ring's stages from the current k-block's on, which a main loop rotates. That
// takes fewer instructions than a remainder by 3 for each.
#pragma once

#include "kernels/pipeline/operand_ring.hpp"

namespace mmagen::kernels {

class StageCursor {
 public:
  /// At k-block 0.
  StageCursor(Scope& b, const OperandRing& ring);

  /// Of the k-block that is so far ahead.
  [[nodiscard]] ir::Value at(int ahead) const {
    return count_ == 1 ? stages_ : stages_[ahead % count_];
  }
  void advance(Scope& b) const;

 private:
  int count_;
  ir::Value stages_;
};

}  // namespace mmagen::kernels
