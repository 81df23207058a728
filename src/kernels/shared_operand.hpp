// Operands that the tensor cores read from shared memory.
#pragma once

#include "ir/builder.hpp"

namespace mmagen::kernels {

/// What a swizzle moves as one piece: 16 bytes or, in tcgen05's transposed tf32 tiles, 32.
enum class Atoms : std::uint8_t { usual, wide };

/// `name(address)`: wgmma's descriptor of a tile whose lines run along K or, if `transposed`,
/// across it.
ir::FunctionRef wgmma_descriptor(std::string name, const SharedTile& tile, bool transposed);
/// The same in tcgen05's format.
ir::FunctionRef tcgen05_descriptor(std::string name, const SharedTile& tile, bool transposed,
                                   Atoms atoms);

/// From a tile's descriptor to that of one k-step of it, in 16-byte chunks.
ir::Value step_chunks(const SharedTile& tile, bool k_contiguous, int k_steps,
                      const ir::Value& k_step);

/// `name(row, col)`: the byte offset of an element in the operand's tile. If its `slot_bits`
/// exceed its type's, every 16 elements are packed at the start of 16 bytes.
ir::FunctionRef tile_offset(std::string name, const Operand& operand, Order order,
                            Atoms atoms = Atoms::usual);

/// `load(tile, memory, stride)`, shared among `threads` threads.
ir::FunctionRef load_tile(const ir::FragmentRef& type, const ir::FunctionRef& offset, Order order,
                          int threads);

}  // namespace mmagen::kernels
