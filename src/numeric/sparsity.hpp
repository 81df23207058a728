// Structured sparsity: half of every group of K is zero, and only the other half is stored.
#pragma once

#include <cstdint>

#include "numeric/matrix.hpp"

namespace mmagen {

enum class Sparsity : std::uint8_t { dense, two_of_four, one_of_two, four_of_eight };
constexpr auto spellings(Sparsity /*tag*/) { return names("dense", "2:4", "1:2", "4:8"); }

/// A group is `units` units of `unit_size` adjacent elements. A unit is kept or dropped whole.
struct SparseGroup {
  int units = 4;
  int unit_size = 1;
  [[nodiscard]] int kept() const { return units / 2; }
  [[nodiscard]] int elements() const { return units * unit_size; }
};

constexpr SparseGroup group_of(Sparsity pattern) {
  return {.units = pattern == Sparsity::one_of_two ? 2 : 4,
          .unit_size = pattern == Sparsity::four_of_eight ? 2 : 1};
}

/// Refuses a group with too many non-zeros, with its position. Groups lie along `lines`.
void require_sparsity(const Matrix& dense, Sparsity pattern, Order lines);

struct Compressed {
  Matrix values;   ///< The kept half of each row.
  Matrix indices;  ///< For each kept unit, its place in its group, as a u8.
};

/// Keeps the units that are not zero and, to make up the number, the first that are. Refuses a
/// group with too many non-zeros.
Compressed compress(const Matrix& dense, Sparsity pattern);

}  // namespace mmagen
