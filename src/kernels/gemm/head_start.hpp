// Lets the first of two consumers finish each tile some steps before the second. Each then rounds
// and stores its results while the other has the tensor cores.
#pragma once

#include "kernels/gemm/work_list.hpp"

namespace mmagen::kernels {

class HeadStart {
 public:
  HeadStart(Scope& b, const HopperConstants& c, const ir::Value& warp);

  /// By one thread.
  static void initialize(ir::Builder& b, const HopperConstants& c);
  void begin(const Work& work);
  /// Before each step.
  void hold_back(const ir::Value& k_first) const;
  /// Once the last step has been issued.
  void let_go(const Work& work) const;

 private:
  [[nodiscard]] ir::Value applies_to(const Work& work) const;

  Scope& b_;
  const HopperConstants& c_;
  ir::Value is_ahead_;
  ir::Value phase_;
  ir::Value held_at_;  ///< The K of the step before which this consumer waits, if any.
};

}  // namespace mmagen::kernels
