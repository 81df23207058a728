// Weights, zero points and scales as other software stores them.
#pragma once

#include "numeric/matrix.hpp"
#include "spec/scaling.hpp"

namespace mmagen {

/// Where an element of a matrix of `n` columns lies in `qweight` or `qzeros`, counted in elements.
std::int64_t qweight_index(WeightOrder order, int bits, std::int64_t n, std::int64_t row,
                           std::int64_t col);
std::int64_t qzeros_index(WeightOrder order, int bits, std::int64_t n, std::int64_t row,
                          std::int64_t col);
/// What was subtracted from each word of `qzeros`, as one number: GPTQ's has a 1 in every field.
constexpr std::uint32_t qzeros_offset(WeightOrder order, int bits) {
  return order == WeightOrder::gptq ? 0xffffffff / ((1U << bits) - 1) : 0;
}

/// A K x N matrix as GPTQ's or AWQ's `qweight`, in words of 32 bits. Spare bits are ones.
Matrix qweight_of(const Matrix& weights, WeightOrder order);
/// Groups x N zero points as their `qzeros`, for weights of this type.
Matrix qzeros_of(const Matrix& zeros, Element type, WeightOrder order);
/// A row-major copy with no padding.
Matrix packed_by_rows(const Matrix& matrix);
/// The same bytes, read as the transposed matrix.
Matrix transpose_of(const Matrix& matrix);

/// Where a scale lies in the block-scale layout that cuBLAS documents, with `blocks` along K.
std::int64_t swizzled_index(std::int64_t line, std::int64_t block, std::int64_t blocks);
/// Lines x blocks of K in that layout, as a matrix of one row.
Matrix swizzled(const Matrix& scales, std::uint8_t padding);

}  // namespace mmagen
