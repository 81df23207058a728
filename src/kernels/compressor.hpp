#pragma once

#include "ir/ir.hpp"

namespace mmagen::kernels {

/// `compress(values, indices, dense, count)`, for the host and the device. It keeps the same
/// elements as mmagen's own `compress`.
ir::FunctionRef compressor(Element type, Sparsity pattern);

/// The bits of a unit that tell it from zero, so that -0.0 is dropped like 0.0.
std::uint64_t magnitude_bits(Element type, int unit_size);
/// `read_packed(bytes, index)` for elements under a byte.
ir::FunctionRef packed_reader(int bits);

}  // namespace mmagen::kernels
