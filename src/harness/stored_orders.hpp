// Weights, zero points and scales as other software stores them.
#pragma once

#include "numeric/matrix.hpp"
#include "spec/scaling.hpp"

namespace mmagen {

/// A K x N matrix as GPTQ's or AWQ's `qweight`, in words of 32 bits. Spare bits are ones.
Matrix qweight_of(const Matrix& weights, WeightOrder order);
/// Groups x N zero points as their `qzeros`, for weights of so many bits.
Matrix qzeros_of(const Matrix& zeros, int bits, WeightOrder order);
/// With no padding.
Matrix packed_by_rows(const Matrix& matrix);
/// With its bytes as they are.
Matrix transpose_of(const Matrix& matrix);
/// Lines x blocks of K as cuBLAS documents its block-scale layout, in a matrix of one row.
Matrix swizzled(const Matrix& scales, std::uint8_t padding);

}  // namespace mmagen
