#pragma once

#include "plan/resolve.hpp"
#include "runtime/device.hpp"

namespace mmagen {

/// " (lane 4, register 1)" for an element of a result; empty if the fragment is opaque.
std::string holder_of(const Operand& d, const Position& place);

/// Runs an `mma` module's kernel on integer-valued data, and fails unless the product is exact.
std::string verify_instruction(const Resolution& resolution, const ir::Module& module,
                               Device& device);

}  // namespace mmagen
