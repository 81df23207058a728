// A sparse input as the kernel reads it: for each batch the kept values, K contiguous, and then the
// metadata, as each lane's registers. Both are padded to whole tiles.
#pragma once

#include "kernels/gemm/fields.hpp"
#include "plan/warp_plan.hpp"

namespace mmagen::kernels {

/// Points the sparse input's arguments, and of its metadata, into the packed data.
void use_packed_input(ir::Builder& b, const GemmFields& fields, const WarpPlan& plan,
                      Arguments& arguments);

/// Adds `packed_bytes` and `pack`, with its kernel.
void add_packing(ir::Module& module, const GemmFields& fields, const WarpPlan& plan);

}  // namespace mmagen::kernels
