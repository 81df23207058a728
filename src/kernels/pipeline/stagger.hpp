// Staggered consumers: the first of two finishes each tile some k-blocks before the second. Each
// then runs its epilogue while the other has the tensor cores.
#pragma once

#include "kernels/pipeline/ring.hpp"
#include "kernels/pipeline/tile_order.hpp"

namespace mmagen::kernels {

class Stagger {
 public:
  /// Its mbarrier follows the ring's.
  Stagger(Scope& b, const Ring& ring, const Tiling& tiling, int k_blocks, const ir::Value& warp);

  /// By one thread.
  static void initialize(Scope& b, const Ring& ring);

  void begin(const Work& work);
  /// Before each k-block.
  void hold_back(const ir::Value& k_first) const;
  /// Once the last k-block has been issued.
  void let_go(const Work& work) const;

 private:
  [[nodiscard]] ir::Value applies_to(const Work& work) const;

  Scope& b_;
  const Ring& ring_;
  ir::Value tile_k_;
  int k_blocks_;
  ir::Value is_leader_;
  ir::Value phase_;
  ir::Value stagger_k_;  ///< The K of the k-block before which this consumer waits, if any.
};

}  // namespace mmagen::kernels
