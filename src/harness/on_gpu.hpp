#pragma once

#include "generate/compile.hpp"
#include "gpu/cuda_device.hpp"

namespace mmagen {

/// Fails unless code for `target` runs on `gpu`.
void require_runs_on(const Target& target, const CudaDevice& gpu);

/// Compiles the module and loads its kernels.
void load_module(const ir::Module& module, Route route, CudaDevice& gpu);

}  // namespace mmagen
