#pragma once

#include "sim/arithmetic/tensor_core.hpp"
#include "sim/call.hpp"

namespace mmagen::sim::ops {

/// Multiplies, and counts the work towards the launch's progress.
inline void multiply_codes(const Call& call, ProductCodes& codes) {
  multiply(call.instruction(), codes);
  const auto& count = call.cluster.launch.count_multiplies;
  if (count) count(std::int64_t{codes.m} * codes.n * call.instruction().form.k);
}

}  // namespace mmagen::sim::ops
