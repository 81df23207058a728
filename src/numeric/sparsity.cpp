#include "numeric/sparsity.hpp"

#include <bitset>

#include "support/error.hpp"

namespace mmagen {
namespace {

/// Of the group that starts at element `first` of a line. The line's end may cut it short.
std::bitset<4> units_to_keep(const Matrix& dense, Order lines, std::int64_t line,
                             std::int64_t first, Sparsity pattern) {
  const bool in_rows = lines == Order::row;
  const SparseGroup group = group_of(pattern);
  const std::int64_t end =
      std::min(first + group.elements(), in_rows ? dense.cols() : dense.rows());
  const auto wanted = static_cast<std::size_t>(group.kept());
  std::bitset<4> keep;
  for (std::int64_t i = first; i < end; ++i) {
    if ((in_rows ? dense.at(line, i) : dense.at(i, line)) != 0)
      keep.set(static_cast<std::size_t>((i - first) / group.unit_size));
  }
  if (keep.count() > wanted) {
    fail(Exit::refused, "{} {}, {} {} to {}: too many non-zeros for {} sparsity",
         in_rows ? "row" : "column", line, in_rows ? "columns" : "rows", first, end - 1, pattern);
  }
  for (std::size_t unit = 0; keep.count() < wanted; ++unit) keep.set(unit);
  return keep;
}

}  // namespace

void require_sparsity(const Matrix& dense, Sparsity pattern, Order lines) {
  const auto [count, length] = lines == Order::row ? std::pair{dense.rows(), dense.cols()}
                                                   : std::pair{dense.cols(), dense.rows()};
  for (std::int64_t line = 0; line < count; ++line) {
    for (std::int64_t first = 0; first < length; first += group_of(pattern).elements())
      units_to_keep(dense, lines, line, first, pattern);
  }
}

Compressed compress(const Matrix& dense, Sparsity pattern) {
  const SparseGroup group = group_of(pattern);
  const std::int64_t cols = dense.cols() / 2;
  Compressed result{Matrix(dense.type(), dense.rows(), cols, dense.order()),
                    Matrix(Element::u8, dense.rows(), cols / group.unit_size)};
  for (std::int64_t row = 0; row < dense.rows(); ++row) {
    std::int64_t col = 0;
    for (std::int64_t first = 0; first < dense.cols(); first += group.elements()) {
      const std::bitset<4> keep = units_to_keep(dense, Order::row, row, first, pattern);
      for (int i = 0; i < group.elements(); ++i) {
        const auto unit = static_cast<std::size_t>(i / group.unit_size);
        if (!keep[unit]) continue;
        result.indices.set_code(row, col / group.unit_size, unit);
        result.values.set_code(row, col++, dense.code(row, first + i));
      }
    }
  }
  return result;
}

}  // namespace mmagen
