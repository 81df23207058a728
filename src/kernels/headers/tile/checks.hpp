// Kernels that each put one of a tile's operations between a plain load and a plain store.
#pragma once

#include "kernels/headers/tile/api.hpp"

namespace mmagen::kernels {

/// A kernel takes (input, its stride, output, its stride), and runs as one block.
struct TileCheck {
  struct Matrix {
    Element type{};
    int rows = 0;
    int cols = 0;
    Order order{};
  };
  enum class Result : std::uint8_t { same, transposed, filled, rows_reduced, cols_reduced };
  static constexpr int fill_value = 3;

  std::string subject;
  Matrix input;
  Matrix output;
  Result result = Result::same;
  Reduction reduction{};
  /// If set, only the elements before it move. The output's others are zero, or else untouched.
  std::optional<Position> bounds;
  bool zeroes_the_rest = false;
  bool swizzled = false;  ///< It goes through a whole tile, and must meet no bank conflict.
  ir::FunctionRef kernel;
};

/// A kernel's own variables may have this much shared memory, so a larger tile has no check.
constexpr int largest_checked_tile = 48 * 1024;

std::vector<TileCheck> tile_checks(const std::string& name, const TileApi& api);

}  // namespace mmagen::kernels
