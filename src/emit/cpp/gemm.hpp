// The modules of a spec with a launcher, as one source for CUDA and HIP.
#pragma once

#include "emit/cpp/code/writer.hpp"
#include "ir/ir.hpp"

namespace mmagen::cpp {

/// `modules` are for different targets. One without kernels gives only its interface.
void print_gemm(Writer& out, const std::vector<ir::Module>& modules);

}  // namespace mmagen::cpp
