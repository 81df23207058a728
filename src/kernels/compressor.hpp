#pragma once

#include "ir/ir.hpp"

namespace mmagen::kernels {

/// `compress(values, indices, dense, count)`, for the host and the device. It keeps the same
/// elements as mmagen's own `compress`.
ir::FunctionRef compressor(Element type, Sparsity pattern);

}  // namespace mmagen::kernels
