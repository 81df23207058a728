#pragma once

#include "kernels/host/fields.hpp"

namespace mmagen::kernels {

/// Adds the entry point `quantize_a` and its kernel, for a gemm that has `quantised_a`.
void add_quantize_a(ir::Module& module, const GemmFields& fields, const Gemm& gemm);

}  // namespace mmagen::kernels
