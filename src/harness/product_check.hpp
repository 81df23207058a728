// Checks of D = A B that take far less time than the product. Each fails with the wrong element.
#pragma once

#include "catalog/instruction.hpp"
#include "harness/random.hpp"

namespace mmagen {

/// Compares elements with an f64 reference: all of a small product, else a seeded one in every
/// 32 x 32 tile. The bound is D's rounding plus (K + 16) 2^-24 times the sum of the terms'
/// magnitudes. Returns how many it compared.
std::int64_t check_elements(const Matrix& a, const Matrix& b, const Matrix& d, Random& random,
                            const Operand* tile = nullptr);

/// For data whose product is exact: compares a randomly weighted sum of every row and every column.
/// One wrong element anywhere changes two of them.
void check_checksums(const Matrix& a, const Matrix& b, const Matrix& d, Random& random,
                     const Operand* tile = nullptr);

}  // namespace mmagen
