// Loads and stores between a matrix in memory and a fragment in registers. They need no more
// alignment than one element's. Elements under a byte are packed in memory, low bits first.
#pragma once

#include "ir/builder.hpp"

namespace mmagen::kernels {

/// `load(fragment, memory, stride)`. Unused slots get copies, so every selector finds its data.
ir::FunctionRef load_fragment(const Instruction& instruction, const ir::FragmentRef& type,
                              Order order);
/// `load(metadata, indices, stride)`, from the indices that `compress` writes.
ir::FunctionRef load_metadata(const Instruction& instruction, const ir::FragmentRef& type);
/// `store(fragment, memory, stride)`; `store<opsel>` where D has one half of each register.
ir::FunctionRef store_fragment(const Instruction& instruction, const ir::FragmentRef& type,
                               Order order);

}  // namespace mmagen::kernels
