#pragma once

#include "gpu/driver.hpp"

namespace mmagen::cuda {

/// A GPU of NVIDIA's, used through its primary context.
std::unique_ptr<Driver> open(int ordinal);
int count_gpus();

}  // namespace mmagen::cuda
