// One warp's results in one atom, and where they lie in D.
#pragma once

#include "kernels/digits.hpp"
#include "kernels/pipeline/work.hpp"
#include "kernels/scope.hpp"
#include "plan/gemm.hpp"

namespace mmagen::kernels {

/// The parameters `row, col[, batch]`.
inline TilePlace place_parameters(Scope& b) {
  return {b.parameter("row", ir::Scalar::i32), b.parameter("col", ir::Scalar::i32),
          b.batch_parameter()};
}

/// Of an element of D, or of a matrix in D's order.
inline ir::Value index_in(const MatrixArguments& matrix, Order order, const TilePlace& place) {
  const bool by_rows = order == Order::row;
  return place.batch * matrix.stride + (by_rows ? place.row : place.col) * matrix.ld +
         (by_rows ? place.col : place.row);
}

/// The place of a lane's first element, from that of its warp's.
inline TilePlace place_of_lane(const Layout& layout, const TilePlace& warp, const ir::Value& lane) {
  const auto along = [&](int Position::* axis) {
    return ir::cast(ir::Scalar::i32, walk(layout.lane, lane, axis));
  };
  return {warp.row + along(&Position::row), warp.col + along(&Position::col), warp.batch};
}

/// `place`, moved by what the `digits` of `index` say.
inline TilePlace moved(const TilePlace& place, const std::vector<Digit>& digits,
                       const ir::Value& index) {
  return {place.row + walk(digits, index, &Position::row),
          place.col + walk(digits, index, &Position::col), place.batch};
}

/// An array parameter that is only read, like `array` but for its name.
inline ir::Value array_parameter(Scope& b, ir::Variable array, std::string name) {
  array.name = std::move(name);
  return read_only(b, std::move(array));
}

}  // namespace mmagen::kernels
