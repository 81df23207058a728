// The plans that `tune` tries.
#pragma once

#include <cstdint>
#include <vector>

#include "spec/spec.hpp"

namespace mmagen {

/// Tunings that `plan_gemm` accepts for the spec, the likeliest to be fast at these sizes first.
std::vector<Tuning> tuning_candidates(const Spec& spec, const Target& target, std::int64_t m,
                                      std::int64_t n, std::int64_t k);

}  // namespace mmagen
