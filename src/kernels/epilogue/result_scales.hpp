// The factors of a finished sum: alpha, the global scales, and the scales that do not vary along K.
//
// Applied one by one, 2^120 and 2^-120 could overflow before they cancel. So all but the column's
// are first multiplied as fractions and exponents, and then cut into a lead, which a sum can bear,
// and an excess, a power of two that is nearly always 1. A result is sum x lead x column x excess.
#pragma once

#include "kernels/pipeline/work.hpp"
#include "kernels/scope.hpp"
#include "layout/distinct.hpp"
#include "plan/gemm.hpp"

namespace mmagen::kernels {

class ResultScales {
 public:
  /// Loads those of the lane whose first element is at `first`. With `columns_follow`, the columns
  /// have scales that `gemm` leaves out.
  ResultScales(Scope& b, const Gemm& gemm, const Layout& layout, const TilePlace& first,
               const Bounds& bounds, bool columns_follow);

  [[nodiscard]] ir::Value without_excess(const ir::Value& slot, ir::Value sum) const;
  [[nodiscard]] ir::Value applied(const ir::Value& slot, const ir::Value& sum) const;
  /// That of the lane's row number `row`; empty if there is never one.
  [[nodiscard]] ir::Value excess(const ir::Value& row) const;

 private:
  /// Makes the lead of `common_` and `row_scales_`, and leaves it in one of them.
  void balance(Scope& b);

  Distinct rows_;
  Distinct cols_;
  std::vector<ir::Value> common_;  ///< To every row.
  ir::Value row_scales_;
  ir::Value col_scales_;
  ir::Value excess_;  ///< An array, if the rows have scales.
};

}  // namespace mmagen::kernels
