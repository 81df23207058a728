// The epilogue's arithmetic on a whole atom.
#pragma once

#include "kernels/epilogue/warp_results.hpp"

namespace mmagen::kernels {

class Finisher {
 public:
  Finisher(const KernelContext& context, const Gemm& gemm, const Layout& layout,
           const Bounds& bounds)
      : context_(context), gemm_(gemm), layout_(layout), bounds_(bounds) {}

  /// An array with a number for each slot: the scales that do not vary along K, alpha, beta, the
  /// bias and the activation applied. A caller that scales the columns itself gives an array for
  /// each row's `excess`, and applies that afterwards; see result_scales.hpp.
  [[nodiscard]] ir::Value finish(Scope& b, const ir::Value& acc, const TilePlace& lane,
                                 std::string name = "results", const ir::Value& excess = {}) const;

 private:
  [[nodiscard]] bool needs_place() const;
  [[nodiscard]] ir::FunctionRef make_finish(const ir::Variable& acc,
                                            const ir::Variable* excess) const;
  [[nodiscard]] ir::Value accumulator_at(const ir::Value& acc, const ir::Value& slot) const;

  const KernelContext& context_;
  const Gemm& gemm_;
  const Layout& layout_;
  const Bounds& bounds_;
};

}  // namespace mmagen::kernels
