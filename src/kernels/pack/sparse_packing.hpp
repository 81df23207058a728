// The launcher's side of a sparse input, and the kernel that packs it.
#pragma once

#include "kernels/host/fields.hpp"
#include "plan/pack/sparse_format.hpp"

namespace mmagen::kernels {

/// Points the sparse input's arguments, and of its metadata, into the packed data.
void use_packed_input(ir::Builder& b, const GemmFields& fields, const SparseFormat& format,
                      GemmArguments& arguments);

/// Adds `packed_bytes` and `pack`, with its kernel.
void add_packing(ir::Module& module, const GemmFields& fields, const SparseFormat& format);

}  // namespace mmagen::kernels
