// The epilogue's arithmetic on one number, whose type is f32, f64 or s32.
#pragma once

#include "ir/builder.hpp"
#include "spec/spec.hpp"

namespace mmagen::kernels {

/// An element of `type`, as memory holds it, as a number of `arithmetic`.
ir::Value number_from(const Target& target, Element type, const ir::Value& stored,
                      Element arithmetic);
/// The reverse, to nearest even. A type of up to 8 bits saturates.
ir::Value stored_as(const Target& target, Element type, const ir::Value& number);
/// Elements of 8 or 16 bits side by side in a u32, the first lowest.
ir::Value packed_as(const Target& target, Element type, const std::vector<ir::Value>& numbers);

/// Integers wrap, as the instructions' own sums do.
ir::Value times(const ir::Value& a, const ir::Value& b);
ir::Value plus(const ir::Value& a, const ir::Value& b);

}  // namespace mmagen::kernels
