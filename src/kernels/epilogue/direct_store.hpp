// Each lane rounds its own results and stores them, as widely as their layout allows.
#pragma once

#include "kernels/epilogue/warp_results.hpp"

namespace mmagen::kernels {

struct DirectStorePlan {
  Element type{};
  Order order{};
  std::string output;  ///< Empty for D.

  /// For the names of its functions.
  [[nodiscard]] std::string stem() const { return output.empty() ? "results" : "output_" + output; }
};

/// `results` has a number for each slot of `layout`, and `lane` is the place of the first.
void store_directly(Scope& b, const DirectStorePlan& plan, const Layout& layout,
                    const Bounds& bounds, const ir::Value& results, const TilePlace& lane);

}  // namespace mmagen::kernels
