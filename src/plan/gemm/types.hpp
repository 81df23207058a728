// Which types a gemm can have on a target, and the nearest that it can if the spec's cannot be.
#pragma once

#include "plan/gemm.hpp"

namespace mmagen {

/// Throws Refused unless the target can multiply the spec's inputs and round to its results.
void check_types(const Spec& spec, const Target& target);
/// `spec`, changed as little as it takes to pass `check_types`.
Spec with_nearest_types(const Spec& spec);

}  // namespace mmagen
