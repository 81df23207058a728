// The LLVM dialect's ways to an instruction that has no op.
#pragma once

#include "emit/mlir/product.hpp"
#include "ir/inline_asm.hpp"

namespace mmagen::mlir {

/// Defines `name` as the product's D, by its intrinsic or else by its PTX, under a comment that
/// gives the reason `why`.
Value without_an_op(const Product& product, const std::string& why, const std::string& name,
                    Body& body);

/// `code` has the product's operands, and writes its D.
Value inline_asm(const Product& product, const ir::InlineAsm& code, const std::string& name,
                 Body& body);

}  // namespace mmagen::mlir
