// The modules of a spec with a launcher, as one source for CUDA and HIP.
#pragma once

#include "emit/cpp/guard.hpp"
#include "emit/cpp/writer.hpp"
#include "ir/ir.hpp"

namespace mmagen::cpp {

/// How to compile a file that holds these modules, as comments.
void print_compiler_flags(Writer& out, const std::vector<Pass>& passes);
/// `modules` are for different targets. One without kernels gives only its interface.
void print_gemm(Writer& out, const std::vector<ir::Module>& modules);

}  // namespace mmagen::cpp
