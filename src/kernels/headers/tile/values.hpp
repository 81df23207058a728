// A fragment's elements as numbers: f32, f64 or int.
#pragma once

#include "ir/builder.hpp"
#include "plan/tile/tile.hpp"

namespace mmagen::kernels {

ir::Scalar value_scalar(const Operand& operand);

/// `unpack(values, fragment)`, for an array with a value for each slot.
ir::FunctionRef unpack_function(const Target& target, const ir::FragmentRef& type);
/// `pack(fragment, values)`. It rounds to nearest even; FP8 and integers saturate.
ir::FunctionRef pack_function(const Target& target, const ir::FragmentRef& type);
/// `fill(fragment, value)`
ir::FunctionRef fill_function(const Target& target, const ir::FragmentRef& type);

/// Declares `values`, and unpacks a fragment into it.
ir::Value unpacked(ir::Builder& b, const Target& target, const ir::Value& fragment);
/// Packs an array of values into an array of registers, as elements of `type`.
void pack_into(ir::Builder& b, const Target& target, Element type, const ir::Value& registers,
               const ir::Value& values);

/// `exchange` on a 32-bit value, or on each half of an f64.
ir::Value in_words(const ir::Value& value,
                   const std::function<ir::Value(const ir::Value&)>& exchange);

}  // namespace mmagen::kernels
