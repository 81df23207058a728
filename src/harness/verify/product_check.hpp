// Checks of a GEMM's D that take far less time than the product. Each fails with the wrong element.
#pragma once

#include "harness/data/gemm_data.hpp"
#include "harness/data/random.hpp"
#include "plan/gemm/gemm_plan.hpp"

namespace mmagen {

enum class Sums : std::uint8_t { exact, rounded };

/// Compares elements with an f64 reference: all of a small product, else a seeded one in every
/// 32 x 32 tile. docs/commands.md states the bound. Returns how many it compared, which leaves out
/// those where a formula has no sure value.
std::int64_t check_elements(const Gemm& gemm, const GemmPlan& plan, const GemmData& data, Sums sums,
                            Random& random);

/// For data on which D is exactly A B: compares a randomly weighted sum of every row and every
/// column. One wrong element anywhere changes two of them. Returns how many it compared.
std::int64_t check_checksums(const Gemm& gemm, const GemmPlan& plan, const GemmData& data,
                             Random& random);

}  // namespace mmagen
