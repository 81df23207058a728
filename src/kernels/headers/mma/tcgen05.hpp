// The parts of a tcgen05 header.
#pragma once

#include "kernels/headers/mma/instruction_api.hpp"

namespace mmagen::kernels {

/// The operands' types. A lane of the accumulator may not fit in a thread's registers, so c_frag
/// is a slice of its columns.
ir::ops::Fragments tcgen05_types(const Instruction& instruction);

/// `load_ROLE(address, memory, stride)` or `store_d`: between a matrix and tensor memory.
ir::FunctionRef tensor_transfer(const Instruction& instruction, Role role,
                                const ir::FragmentRef& type, Order order);

/// `mma(d, a, b, accumulate[, metadata][, scale_a, scale_b])`, with the scales' selectors as
/// template arguments.
ir::FunctionRef start_product(const Instruction& instruction);
ir::FunctionRef commit_products(int cta_group);     ///< `commit(barrier)`
ir::FunctionRef wait_for_products();                ///< `wait(barrier, parity)`
ir::FunctionRef synchronize_tensor(int cta_group);  ///< `synchronize()`

}  // namespace mmagen::kernels
