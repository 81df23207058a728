#pragma once

#include "spec/spec.hpp"

namespace mmagen {

/// GEMMs with dynamic sizes: one for each type, sparsity and scale of the target's instructions,
/// and one for each thing that a GEMM adds to those. The planner may refuse some.
std::vector<Spec> candidate_gemms(const Target& target);

}  // namespace mmagen
