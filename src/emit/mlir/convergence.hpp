// Holds a product where every lane runs it, once its function is inlined among branches.
#pragma once

#include <functional>

#include "emit/mlir/product.hpp"

namespace mmagen::mlir {

/// NVVM's products are not convergent in LLVM 22, and MLIR 22 can mark only an llvm.call so.
/// This has `add` define D, between statements that hold it in place and give no instruction.
Value kept_convergent(Product product, const std::function<Value(const Product&, Body&)>& add,
                      Body& body);

/// An AMD product's `d`, through empty asm if the back end would sink the product.
Value held(const Product& product, const Value& d, Body& body);

}  // namespace mmagen::mlir
