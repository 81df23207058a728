#include "harness/product_check.hpp"

#include <cmath>

#include "harness/verify_instruction.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace mmagen {
namespace {

using Index = std::int64_t;

struct Product {
  const Matrix& a;
  const Matrix& b;
  const Matrix& d;
  const Operand* tile;  ///< The instruction's result, if known.

  void check(Index row, Index col, bool exactly) const {
    double sum = 0;
    double magnitude = 0;
    for (Index k = 0; k < a.cols(); ++k) {
      const double term = a.at(row, k) * b.at(k, col);
      sum += term;
      magnitude += std::abs(term);
    }
    const double accumulation = std::ldexp(static_cast<double>(a.cols() + 16), -24) * magnitude;
    const double smallest = decode(d.type(), 1);
    const double bound =
        exactly
            ? 0
            : accumulation + unit_roundoff(d.type()) * (std::abs(sum) + accumulation) + smallest;
    if (std::abs(d.at(row, col) - sum) <= bound) return;
    fail(Exit::wrong_result, "D[{}][{}]{} is {}, but should be {} within {:.3g}", row, col,
         tile == nullptr ? ""
                         : holder_of(*tile, {static_cast<int>(row % tile->rows),
                                             static_cast<int>(col % tile->cols)}),
         d.at(row, col), sum, bound);
  }
};

/// The matrix, or its transpose, times a vector.
std::vector<double> times(const Matrix& matrix, bool transpose, const std::vector<double>& vector) {
  const auto lines = static_cast<std::size_t>(transpose ? matrix.cols() : matrix.rows());
  constexpr std::size_t lines_per_task = 32;  // Enough to use whole cache lines in either order.
  std::vector<double> result(lines);
  parallel_for((lines + lines_per_task - 1) / lines_per_task, [&](std::size_t task) {
    for (std::size_t i = 0; i < vector.size(); ++i) {
      for (std::size_t line = task * lines_per_task;
           line < std::min(lines, (task + 1) * lines_per_task); ++line) {
        result[line] += vector[i] * matrix.at(static_cast<Index>(transpose ? i : line),
                                              static_cast<Index>(transpose ? line : i));
      }
    }
  });
  return result;
}

void check_lines(const Product& product, bool columns, Random& random) {
  const auto& [a, b, d, tile] = product;
  std::vector<double> weights(static_cast<std::size_t>(columns ? d.rows() : d.cols()));
  for (double& weight : weights) weight = static_cast<double>(random.between(1, 1024));
  const std::vector<double> found = times(d, columns, weights);
  const std::vector<double> expected =
      times(columns ? b : a, columns, times(columns ? a : b, columns, weights));
  const auto wrong = std::ranges::mismatch(found, expected).in1;
  if (wrong == found.end()) return;
  const Index line = wrong - found.begin();
  for (Index i = 0; i < std::ssize(weights); ++i)
    product.check(columns ? i : line, columns ? line : i, /*exactly=*/true);
  fail(Exit::bug, "a checksum differs, but none of its elements does");
}

}  // namespace

Index check_elements(const Matrix& a, const Matrix& b, const Matrix& d, Random& random,
                     const Operand* tile) {
  const bool small = d.rows() * d.cols() <= (Index{1} << 26) / std::max<Index>(a.cols(), 64);
  const Index cell = small ? 1 : 32;
  std::vector<std::pair<Index, Index>> places;
  for (Index row = 0; row < d.rows(); row += cell) {
    for (Index col = 0; col < d.cols(); col += cell) {
      const Index chosen_row = random.between(row, std::min(row + cell, d.rows()) - 1);
      places.emplace_back(chosen_row, random.between(col, std::min(col + cell, d.cols()) - 1));
    }
  }
  parallel_for(places.size(), [&](std::size_t i) {
    Product{a, b, d, tile}.check(places[i].first, places[i].second, /*exactly=*/false);
  });
  return std::ssize(places);
}

void check_checksums(const Matrix& a, const Matrix& b, const Matrix& d, Random& random,
                     const Operand* tile) {
  for (const bool columns : {false, true}) check_lines({a, b, d, tile}, columns, random);
}

}  // namespace mmagen
