// The kernels that pack weights. A thread makes one word, of `words` in each of `copies` batches.
#pragma once

#include "kernels/gemm/scope.hpp"
#include "plan/weight_format.hpp"

namespace mmagen::kernels {

// `gemm` is not transposed.

/// For narrow weights. It also takes `code_words`, `ldcodes`, `ldfactors` and, with g_idx, `order`.
ir::FunctionRef narrow_packer(std::string name, const KernelParts& parts, const Gemm& gemm,
                              const WeightFormat& format);
/// For FP8 of the other flavour, which keeps its bits, in lines of `ldcodes` words along K.
ir::FunctionRef flavour_converter(std::string name, const KernelParts& parts, const Gemm& gemm);

/// Sets `*flag`, if `condition` holds and the caller gave one.
void flag_if(Scope& b, const ir::Value& condition);

}  // namespace mmagen::kernels
