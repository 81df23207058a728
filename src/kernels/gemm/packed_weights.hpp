// The launcher's side of weights that are packed because of their type. The packed data has the
// order of K, if there is a g_idx, and then for each batch the codes and the factors.
#pragma once

#include "kernels/gemm/fields.hpp"

namespace mmagen::kernels {

// `gemm` and `arguments` are not transposed.

/// For narrow weights it adds `codes`, `ldcodes` and `stride_codes`, the same for `factors`, and
/// `weight_lines`. These pointers are to bytes and these strides count 32-bit words. With g_idx it
/// adds `order`. For converted weights it makes `b` a matrix with K contiguous.
void use_packed_weights(ir::Builder& b, const GemmFields& fields, const Gemm& gemm,
                        const Target& target, Arguments& arguments);

/// Adds `packed_bytes` and `pack`, with their kernels.
void add_weight_packing(ir::Module& module, const GemmFields& fields, const Gemm& gemm);

}  // namespace mmagen::kernels
