// The kernel that copies inputs to where TMA can address them.
#pragma once

#include "kernels/scope.hpp"
#include "plan/pack/realign.hpp"

namespace mmagen::kernels {

/// The shape of one input's copy, from the values of m, n and k.
struct CopyShape {
  CopyShape(const InputCopy& copy, const ir::Value& across, const ir::Value& depth);

  /// The bytes from one line to the next, as an i64.
  [[nodiscard]] ir::Value pitch() const;
  /// The CTAs that copy one matrix, as an i64.
  [[nodiscard]] ir::Value ctas() const;

  bool transposes;
  int element_bytes;
  ir::Value lines;
  ir::Value length;
};

/// One input's copy, as the kernel reads it.
struct CopyArguments {
  InputCopy copy;
  ir::Value destination;
  ir::Value ctas;  ///< The CTAs that make it, which may be none.
};

ir::FunctionRef realign_kernel(std::string name, const KernelContext& context,
                               const std::vector<CopyArguments>& copies);

}  // namespace mmagen::kernels
