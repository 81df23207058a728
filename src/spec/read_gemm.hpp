#pragma once

#include "spec/node.hpp"
#include "spec/spec.hpp"

namespace mmagen {

/// The keys, and the parts of `sparsity` and `scale`, that only a gemm has.
void read_gemm(const Node& node, Spec& spec);

}  // namespace mmagen
