// Which tiles of D each block of a persistent grid computes.
#pragma once

#include "kernels/hopper_constants.hpp"

namespace mmagen::kernels {

class TileOrder {
 public:
  explicit TileOrder(const HopperConstants& constants);

  /// The work for whole clusters in an m x n result.
  [[nodiscard]] ir::Value count(const ir::Value& m, const ir::Value& n) const {
    return ir::call(count_, {m, n});
  }
  /// Loops over this block's tiles, giving `body` the first row and column of each.
  void for_each_tile(ir::Builder& b, const ir::Value& m, const ir::Value& n,
                     const std::function<void(const ir::Value&, const ir::Value&)>& body) const;

 private:
  [[nodiscard]] ir::FunctionRef make_count() const;
  [[nodiscard]] ir::FunctionRef make_locate() const;

  const HopperConstants& c_;

  ir::FunctionRef count_;
  ir::FunctionRef locate_;
};

}  // namespace mmagen::kernels
