// The arithmetic of one matrix instruction, on operands that have been gathered from their lanes.
#pragma once

#include <cstdint>
#include <vector>

#include "catalog/instruction.hpp"

namespace mmagen::sim {

/// The codes of one product's elements. K is contiguous in the inputs and the scales.
struct ProductCodes {
  int m = 0;  ///< It and `n` may be a share of the instruction's.
  int n = 0;
  std::vector<std::uint64_t> a;            ///< m x stored K
  std::vector<int> places;                 ///< If A is sparse, the k of each of its elements.
  std::vector<std::uint64_t> b;            ///< n x K
  std::vector<std::uint64_t> scale_a;      ///< m x K blocks
  std::vector<std::uint64_t> scale_b;      ///< n x K blocks
  std::vector<std::uint64_t> accumulator;  ///< m x n: C before, D after.
  bool accumulates = true;                 ///< False for D = A B, which ignores C.
};

void multiply(const Instruction& instruction, ProductCodes& codes);

}  // namespace mmagen::sim
