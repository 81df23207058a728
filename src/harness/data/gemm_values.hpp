// Seeded values for a GEMM's operands.
#pragma once

#include "harness/data/gemm_data.hpp"
#include "harness/data/random.hpp"

namespace mmagen {

/// For an input of the epilogue. All but those for elements are positive, as limits and variances
/// are.
std::vector<double> random_inputs(const EpilogueInput& input, Random& random);

/// About normally distributed, at a scale that suits the type.
std::vector<double> random_values(Element type, Random& random);
/// The same, but narrow weights take all their values.
std::vector<double> random_elements(const GemmInput& input, Random& random);
/// Scales that bring integer elements to about 1, where the scales' format can.
std::vector<double> random_scales(const GemmInput& input, Random& random);
/// Every value of a narrow type.
std::vector<double> all_values_of(Element type);
/// Shuffles K among groups of the usual sizes.
void fill_g_idx(Matrix& g_idx, const Gemm& gemm, Random& random);

/// Elements are -1, 0 or 1 from their zero points, and scales are powers of two, so that every sum
/// is exact. The epilogue adds nothing.
void fill_with_integers(GemmData& data, const Gemm& gemm, Random& random);
/// Random operands, and random values for every term of the epilogue.
void fill_at_random(GemmData& data, const Gemm& gemm, Random& random);

}  // namespace mmagen
