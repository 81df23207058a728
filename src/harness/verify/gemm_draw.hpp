// Seeded GEMMs that cover every key of a spec, and seeded ways to call them.
#pragma once

#include "harness/verify/gemm.hpp"

namespace mmagen {

/// Draw number `index`, on one of `targets`, with its default plan.
Resolution draw_gemm(std::size_t index, const std::vector<const Target*>& targets);
/// Sizes, strides and offsets for a spec that was drawn.
GemmTrial draw_trial(const Spec& spec);

}  // namespace mmagen
