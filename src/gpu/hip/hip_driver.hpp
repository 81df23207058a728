#pragma once

#include "gpu/driver.hpp"

namespace mmagen::hip {

/// A GPU of AMD's.
std::unique_ptr<Driver> open(int ordinal);

}  // namespace mmagen::hip
