// What it means to quantise a block, in f64, and the check of `quantize_a` against that.
#pragma once

#include "harness/data/gemm_data.hpp"
#include "harness/data/random.hpp"
#include "harness/verify/formula_reference.hpp"
#include "runtime/interpreter.hpp"

namespace mmagen {

/// Whether `found` may be the scale of a block of these numbers.
bool admits_scale(const Quantised& matrix, double global, const std::vector<Bounded>& block,
                  double found);
/// What is rounded to a code, where `divisor` is the block's scale times the global factor.
Bounded over_scale(const Bounded& number, double divisor);

/// Runs the module's `quantize_a`, if it has one, on each type that it reads. Fails with the wrong
/// scale or code.
void check_quantiser(const ir::Module& module, const Gemm& gemm, GemmShape shape, int batches,
                     const Spacing& spacing, Random& random, Device& device);

}  // namespace mmagen
