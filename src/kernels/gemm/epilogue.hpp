// From a warp's accumulators to D, whichever instruction filled them.
#pragma once

#include "kernels/gemm/tile_order.hpp"
#include "layout/distinct.hpp"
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
  /// bias and the activation applied.
  [[nodiscard]] ir::Value finish(Scope& b, const ir::Value& acc, const TilePlace& lane,
                                 std::string name = "results") const;
  /// Each lane rounds and stores its own results.
  void store(Scope& b, const ir::Value& results, const TilePlace& lane) const;

 private:
  [[nodiscard]] bool needs_place() const;
  [[nodiscard]] ir::Value common_scale(Scope& b, const ir::Value& batch) const;
  [[nodiscard]] ir::Value load_scales(Scope& b, Role side, const TilePlace& first,
                                      const Distinct& own, const ir::Value& common) const;
  /// Loads the scales, and gives what applies them to a slot's number.
  [[nodiscard]] std::function<ir::Value(const ir::Value& slot, ir::Value number)> scaler(
      Scope& b, const TilePlace& first) const;
  [[nodiscard]] ir::FunctionRef make_finish(const ir::Variable& acc) const;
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
