// The main loop of MFMA and WMMA, one instruction at a time. A wave has one set of fragments, and
// reads each anew as soon as it is used up.
#pragma once

#include <map>

#include "kernels/mainloop/warp_tile.hpp"

namespace mmagen::kernels {

class SingleMma {
 public:
  SingleMma(Scope& b, const MainloopPlan& plan, WarpTile& tile) : b_(b), plan_(plan), tile_(tile) {}

  /// Declares its fragments. In the order of the instruction's operands.
  void add_operand(const OperandRing& ring, const FragmentPlan& fragments);

  void read(Role role, const ir::Value& stage, int k_step, int instruction);
  void expand(int k_step, int down);
  void multiply(int k_step, int down, int across);
  void promote(const ir::Value& k_block, int k_step);

 private:
  struct Input {
    const StagedOperand* operand;
    ir::FunctionRef read;
    ir::Value fragments;
  };

  Scope& b_;
  const MainloopPlan& plan_;
  WarpTile& tile_;
  std::map<Role, Input> inputs_;
  std::map<Role, ir::Value> multiplied_;  ///< As the instruction takes them.
  ir::FunctionRef multiply_;
  ir::FunctionRef expand_;
};

}  // namespace mmagen::kernels
