// Each adds a product to a function's body, by MLIR 22's op for it wherever that works.
#pragma once

#include "emit/mlir/product.hpp"

namespace mmagen::mlir {

/// mma.sync and mma.sp, with or without scales. Returns D, as the next three do.
Value add_mma_sync(const Product& product, Body& body);
Value add_nvidia_wmma(const Product& product, Body& body);
/// With its fence, commit and wait.
Value add_wgmma(const Product& product, Body& body);
Value add_rocdl(const Product& product, Body& body);

/// Only starts the product; D is in tensor memory.
void add_tcgen05(const Product& product, Body& body);

}  // namespace mmagen::mlir
