#pragma once

#include "gpu/peers/library.hpp"

namespace mmagen::cuda {

/// The algorithms that cuBLASLt's heuristics rank first, and cublasGemmEx where it has the
/// epilogue.
PeerLibrary cublas();

}  // namespace mmagen::cuda
