// The functions that a formula may call.
#pragma once

#include "ir/builder.hpp"
#include "spec/epilogue/formula.hpp"

namespace mmagen::kernels {

/// In f32; relu also in f64 and s32. A NaN in any operand gives one.
ir::Value call_function(Vendor vendor, FormulaFunction function,
                        const std::vector<ir::Value>& operands);

}  // namespace mmagen::kernels
