// B and its zero points as packing finds them: in the spec's layout, or in GPTQ's or AWQ's order.
#pragma once

#include "kernels/scope.hpp"
#include "plan/gemm.hpp"

namespace mmagen::kernels {

// `gemm` is not transposed, and the place must lie inside B. Each gives the bits of B's type.

/// `read_weight(col, depth[, batch], ...)`
ir::FunctionRef weight_reader(const KernelContext& context, const Gemm& gemm);
/// `read_zero(col, block[, batch], ...)`. In plain order it is a whole byte.
ir::FunctionRef zero_reader(const KernelContext& context, const Gemm& gemm);

}  // namespace mmagen::kernels
