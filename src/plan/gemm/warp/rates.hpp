// The cost model's rates for a kernel whose warps both copy and multiply.
#pragma once

#include "plan/gemm/cost.hpp"

namespace mmagen::cost {

/// Sets those that depend on the pipeline.
void set_warp_rates(Rates& rates, const KernelPlan& plan, const Card& card);

}  // namespace mmagen::cost
