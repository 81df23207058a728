// Operands that the tensor cores read from shared memory.
#pragma once

#include "ir/builder.hpp"

namespace mmagen::kernels {

/// `name(address)`: wgmma's descriptor of a tile whose lines run along K or, if `transposed`,
/// across it.
ir::FunctionRef wgmma_descriptor(std::string name, const SharedTile& tile, bool transposed);

/// `name(row, col)`: the byte offset of an element in the operand's tile.
ir::FunctionRef tile_offset(std::string name, const Operand& operand, Order order);

/// `load(tile, memory, stride)`, shared among `threads` threads.
ir::FunctionRef load_tile(const ir::FragmentRef& type, const ir::FunctionRef& offset, Order order,
                          int threads);

}  // namespace mmagen::kernels
