// The kernels that pack weights.
#pragma once

#include "kernels/pack/pack_entry.hpp"
#include "plan/pack/weight_format.hpp"

namespace mmagen::kernels {

// `gemm` is not transposed.

/// For narrow weights. The codes are the first section.
ir::FunctionRef narrow_packer(std::string name, const KernelContext& context,
                              const PackArguments& pack, const Gemm& gemm,
                              const WeightFormat& format);
/// For FP8 of the other flavour, which keeps its bits, in lines of the codes' stride along K.
ir::FunctionRef flavour_converter(std::string name, const KernelContext& context,
                                  const PackArguments& pack, const Gemm& gemm);

}  // namespace mmagen::kernels
