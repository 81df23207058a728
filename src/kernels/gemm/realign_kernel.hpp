// The kernel that copies inputs to where TMA can address them.
#pragma once

#include "kernels/gemm/scope.hpp"
#include "plan/realign_plan.hpp"

namespace mmagen::kernels {

/// The shape of one input's copy, from the values of m, n and k.
struct CopyShape {
  CopyShape(const InputCopy& copy, const ir::Value& across, const ir::Value& depth);

  /// The bytes from one line to the next, as an i64.
  [[nodiscard]] ir::Value pitch() const;
  /// Those that copy one matrix, as an i64.
  [[nodiscard]] ir::Value blocks() const;

  bool transposes;
  int element_bytes;
  ir::Value lines;
  ir::Value length;
};

/// For each input X, it takes `X_copy` from `parts`, and `X_blocks`, which may be 0.
ir::FunctionRef realign_kernel(std::string name, const KernelParts& parts, const RealignPlan& plan);

}  // namespace mmagen::kernels
