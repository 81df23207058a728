// The main loop of mma.sync, MFMA and WMMA. Each warp loads its fragments one k-step ahead of their
// products, so the kernel must have the next k-block's stage ready before a k-block's last k-step.
#pragma once

#include "kernels/mainloop/fragment_loads.hpp"
#include "kernels/mainloop/scaled_sums.hpp"
#include "kernels/pipeline/work.hpp"

namespace mmagen::kernels {

class WarpMma {
 public:
  /// Finds the warp's place in the tile.
  WarpMma(Scope& b, const MainloopPlan& plan);

  /// In the order of the instruction's operands.
  void add_operand(const OperandRing& ring, const FragmentPlan& fragments);
  void add_scales(const SumScales& scales) { scales_.push_back(scales); }

  /// Once the first k-block's stage is ready.
  void load_first();
  /// Gives the array that holds the accumulator after the last k-step.
  ir::Value declare_accumulator();
  /// Loads the fragments of the k-step after this one.
  void load_next(const ir::Value& k_block, const ir::Value& k_step, const ir::Value& k_steps);
  void multiply(const ir::Value& k_block, const ir::Value& k_step);

  /// That of the warp's first element, from that of the tile's.
  [[nodiscard]] TilePlace place_in(const TilePlace& tile) const;

 private:
  struct Input {
    FragmentSource source;
    ir::FunctionRef load;
    ir::Value now;
    ir::Value next;
  };

  ir::Value load(const Input& input, const char* suffix, const ir::Value& k_block,
                 const ir::Value& k_step);
  ir::Value expand_weights(const WeightFormat& format, const ir::Value& k_step);

  Scope& b_;
  const MainloopPlan& plan_;
  const WarpMmaPlan& warp_ = std::get<WarpMmaPlan>(plan_.kind);
  // The warp's first instruction in the tile.
  ir::Value down_;
  ir::Value across_;
  std::vector<Input> inputs_;
  std::vector<SumScales> scales_;
  ir::Value mma_acc_;   ///< What the instruction adds to.
  ir::Value promoted_;  ///< What that is scaled into, if it has to be.
};

}  // namespace mmagen::kernels
