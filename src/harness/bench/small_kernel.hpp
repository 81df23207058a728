#pragma once

#include "gpu/timed_graph.hpp"

namespace mmagen {

/// Launches one warp that does nothing, on the GPU's stream. It does not use programmatic dependent
/// launch (PDL), so the kernels before and after it cannot overlap.
Turn small_kernel(Gpu& gpu);

}  // namespace mmagen
