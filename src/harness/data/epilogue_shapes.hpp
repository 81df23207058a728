// Where the references find what makes an element of D.
#pragma once

#include <utility>
#include <vector>

#include "spec/epilogue/epilogue.hpp"

namespace mmagen {

/// Which of B's `n` columns make a column of D: itself, or its gate and its up.
inline std::vector<std::int64_t> sources_of(Pairs pairs, std::int64_t n, std::int64_t col) {
  if (pairs == Pairs::none) return {col};
  return pairs == Pairs::halves ? std::vector{col, n / 2 + col} : std::vector{2 * col, 2 * col + 1};
}

/// The row and the column of an input's number for an element of D. All but a matrix are one row.
inline std::pair<std::int64_t, std::int64_t> input_place(Per per, std::int64_t row,
                                                         std::int64_t col) {
  if (per == Per::element) return {row, col};
  if (per == Per::launch) return {0, 0};
  return {0, per == Per::row ? row : col};
}

/// An input's rows and columns, for D's.
inline std::pair<std::int64_t, std::int64_t> input_sizes(Per per, std::int64_t rows,
                                                         std::int64_t cols) {
  const auto [last_row, last_col] = input_place(per, rows - 1, cols - 1);
  return {last_row + 1, last_col + 1};
}

}  // namespace mmagen
