#pragma once

#include "spec/node.hpp"
#include "spec/spec.hpp"

namespace mmagen {

/// A gemm's `scale` and `weights`. Its types must have been read, since mxfp4 and its kin bring a
/// scale of their own.
void read_scaling(const Node& node, Spec& spec);

}  // namespace mmagen
