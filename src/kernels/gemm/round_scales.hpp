// The scales of a Hopper consumer's partial sums. A round is the K of one partial sum. The four
// lanes of a group load a row's scales for four rounds, four rounds ahead, and shuffle them round.
#pragma once

#include "kernels/gemm/scale_reader.hpp"
#include "kernels/gemm/work_list.hpp"

namespace mmagen::kernels {

class RoundScales {
 public:
  /// Starts the first loads, so `work` must have some K. `rows` is as for RegisterInputs.
  RoundScales(Scope& b, const HopperConstants& c, const Work& work, const ir::Value& rows);

  /// Takes the scales of the round that starts at `k_first`.
  void take(const ir::Value& k_first);
  /// The product of those that apply to a slot of a strip's sums.
  [[nodiscard]] ir::Value of(int strip, const ir::Value& slot) const;

 private:
  struct Side {
    Role role;
    ScaleLines lines;
    ScaleReader reader;
    ir::FunctionRef load;

    ir::Value first;  ///< The row or column of its first line.
    ir::Value now;
    ir::Value next;
    ir::Value taken;
  };

  void load(const Side& side, const ir::Value& k_first) const;

  Scope& b_;
  const HopperPlan& plan_;
  const Work& work_;
  std::vector<Side> sides_;
};

}  // namespace mmagen::kernels
