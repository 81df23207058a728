// The orders are those that AutoGPTQ's QuantLinear.pack and AutoAWQ's WQLinear_GEMM write.
#include "harness/stored_orders.hpp"

#include <algorithm>

#include "support/arithmetic.hpp"

namespace mmagen {
namespace {

using Index = std::int64_t;

/// Which of a word's elements its fields hold, from the low bits up. AWQ has the even ones first.
Index element_in(Index field, Index fields, WeightOrder order) {
  return order == WeightOrder::awq ? field % (fields / 2) * 2 + field / (fields / 2) : field;
}

/// Joins neighbours along each row into words, after taking `less` from each code.
Matrix words_of(const Matrix& matrix, int bits, WeightOrder order, std::uint64_t less = 0) {
  const Index fields = 32 / bits;
  const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
  Matrix words(Element::s32, matrix.rows(), ceil_div(matrix.cols(), fields));
  for (Index row = 0; row < words.rows(); ++row) {
    for (Index word = 0; word < words.cols(); ++word) {
      std::uint64_t code = 0;
      for (Index field = 0; field < fields; ++field) {
        const Index col = word * fields + element_in(field, fields, order);
        const std::uint64_t own = col < matrix.cols() ? matrix.code(row, col) - less : mask;
        code |= (own & mask) << (field * bits);
      }
      words.set_code(row, word, code);
    }
  }
  return words;
}

}  // namespace

Matrix qweight_of(const Matrix& weights, WeightOrder order) {
  const int bits = bits_of(weights.type());
  if (order == WeightOrder::awq) return words_of(weights, bits, order);
  return packed_by_rows(transpose_of(words_of(transpose_of(weights), bits, order)));
}

Matrix qzeros_of(const Matrix& zeros, int bits, WeightOrder order) {
  return words_of(zeros, bits, order, order == WeightOrder::gptq ? 1 : 0);
}

Matrix packed_by_rows(const Matrix& matrix) {
  Matrix result(matrix.type(), matrix.rows(), matrix.cols());
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (Index col = 0; col < matrix.cols(); ++col)
      result.set_code(row, col, matrix.code(row, col));
  }
  return result;
}

Matrix transpose_of(const Matrix& matrix) {
  Matrix result(matrix.type(), matrix.cols(), matrix.rows(),
                matrix.order() == Order::row ? Order::col : Order::row, matrix.stride());
  std::ranges::copy(matrix.bytes(), result.bytes().begin());
  return result;
}

Matrix swizzled(const Matrix& scales, std::uint8_t padding) {
  const Index rows = scales.rows();
  const Index blocks = scales.cols();
  Matrix result(scales.type(), 1, round_up(rows, 128) * round_up(blocks, 4));
  std::ranges::fill(result.bytes(), padding);
  for (Index i = 0; i < result.cols(); ++i) {
    const Index tile = i / 512;
    const Index row = tile / ceil_div(blocks, 4) * 128 + i % 512 / 16 + i % 16 / 4 * 32;
    const Index block = tile % ceil_div(blocks, 4) * 4 + i % 4;
    if (row < rows && block < blocks) result.set_code(0, i, scales.code(row, block));
  }
  return result;
}

}  // namespace mmagen
