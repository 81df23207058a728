// The fastest that a card could compute a product.
#pragma once

#include "harness/gemm_shape.hpp"
#include "plan/gemm.hpp"

namespace mmagen {

double operations_of(const GemmShape& shape, int batches);
/// Of B.
double weight_bytes(const Gemm& gemm, const GemmShape& shape, int batches);

/// The longer of the tensor cores' time and the time to move each matrix once. Empty unless the
/// card's rates for the type are known.
std::optional<double> least_microseconds(std::string_view card, const Gemm& gemm,
                                         const GemmShape& shape, int batches);

}  // namespace mmagen
