// From a warp's accumulators to D, whichever instruction filled them.
#pragma once

#include "kernels/gemm/tile_order.hpp"
#include "plan/gemm.hpp"

namespace mmagen::kernels {

class GemmEpilogue {
 public:
  /// `layout` maps a warp's accumulators, with no unused slots.
  GemmEpilogue(const KernelParts& parts, const Gemm& gemm, Layout layout)
      : parts_(parts), gemm_(gemm), layout_(std::move(layout)) {}

  /// The place of this lane's first element, from that of its warp's.
  [[nodiscard]] TilePlace of_lane(const TilePlace& warp, const ir::Value& lane) const;
  /// An array with a number for each slot: the scales that do not vary along K, alpha, beta, the
  /// bias and the activation applied. A caller that scales the columns itself gives an array for
  /// each row's `excess`, and applies that afterwards; see result_scales.hpp.
  [[nodiscard]] ir::Value finish(Scope& b, const ir::Value& acc, const TilePlace& lane,
                                 std::string name = "results", const ir::Value& excess = {}) const;
  /// Each lane rounds and stores its own results.
  void store(Scope& b, const ir::Value& results, const TilePlace& lane) const;

 private:
  [[nodiscard]] bool needs_place() const;
  [[nodiscard]] ir::FunctionRef make_finish(const ir::Variable& acc,
                                            const ir::Variable* excess) const;
  [[nodiscard]] ir::FunctionRef make_store(const ir::Variable& finished) const;
  void store_traded(Scope& b, const ir::Value& results, const ir::Value& corner,
                    const ir::Value& lane, int run, int apart) const;
  [[nodiscard]] ir::Value accumulator_at(const ir::Value& acc, const ir::Value& slot) const;
  [[nodiscard]] ir::Value index_in(Scope& b, std::string_view matrix, const TilePlace& place) const;

  const KernelParts& parts_;
  const Gemm& gemm_;
  Layout layout_;
};

}  // namespace mmagen::kernels
