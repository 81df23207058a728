// The orders are those that GPTQModel and AutoAWQ's WQLinear_GEMM write.
#include "harness/data/stored_orders.hpp"

#include <algorithm>

#include "support/arithmetic.hpp"

namespace mmagen {
namespace {

using Index = std::int64_t;

/// So many words, in which `index_of(row, col)` places each element as one of `type`.
template <class IndexOf>
Matrix words_of(const Matrix& matrix, Element type, Index count, const IndexOf& index_of) {
  Matrix fields(type, 1, count * 32 / bits_of(type));
  std::ranges::fill(fields.bytes(), 0xff);
  for (Index col = 0; col < matrix.cols(); ++col) {
    for (Index row = 0; row < matrix.rows(); ++row)
      fields.set_code(0, index_of(row, col), matrix.code(row, col));
  }
  Matrix words(Element::s32, 1, count);
  std::ranges::copy(fields.bytes(), words.bytes().begin());
  return words;
}

}  // namespace

Index qweight_index(WeightOrder order, int bits, Index n, Index row, Index col) {
  if (order == WeightOrder::awq) return qzeros_index(order, bits, n, row, col);
  const Index fields = 32 / bits;
  return (row / fields * n + col) * fields + row % fields;
}

Index qzeros_index(WeightOrder order, int bits, Index n, Index row, Index col) {
  const Index fields = 32 / bits;
  const Index own = col % fields;
  // AWQ fills a word's low half with the even columns.
  const Index field = order == WeightOrder::awq ? own / 2 + own % 2 * (fields / 2) : own;
  return row * round_up(n, fields) + (col - own) + field;
}

Matrix qweight_of(const Matrix& weights, WeightOrder order) {
  if (order == WeightOrder::awq) return qzeros_of(weights, weights.type(), order);
  const int bits = bits_of(weights.type());
  return words_of(
      weights, weights.type(), ceil_div(weights.rows(), 32 / bits) * weights.cols(),
      [&](Index row, Index col) { return qweight_index(order, bits, weights.cols(), row, col); });
}

Matrix qzeros_of(const Matrix& zeros, Element type, WeightOrder order) {
  const int bits = bits_of(type);
  Matrix words = words_of(
      zeros, type, zeros.rows() * ceil_div(zeros.cols(), 32 / bits),
      [&](Index row, Index col) { return qzeros_index(order, bits, zeros.cols(), row, col); });
  for (Index i = 0; i < words.cols(); ++i)
    words.set_code(0, i, static_cast<std::uint32_t>(words.code(0, i) - qzeros_offset(order, bits)));
  return words;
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

Index swizzled_index(Index line, Index block, Index blocks) {
  const Index tile = line / 128 * ceil_div(blocks, 4) + block / 4;
  return ((tile * 32 + line % 32) * 4 + line % 128 / 32) * 4 + block % 4;
}

Matrix swizzled(const Matrix& scales, std::uint8_t padding) {
  const Index rows = scales.rows();
  const Index blocks = scales.cols();
  Matrix result(scales.type(), 1, round_up(rows, 128) * round_up(blocks, 4));
  std::ranges::fill(result.bytes(), padding);
  for (Index row = 0; row < rows; ++row) {
    for (Index block = 0; block < blocks; ++block)
      result.set_code(0, swizzled_index(row, block, blocks), scales.code(row, block));
  }
  return result;
}

}  // namespace mmagen
