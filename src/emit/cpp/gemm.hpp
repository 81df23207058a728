// A module with a launcher as CUDA.
#pragma once

#include "emit/cpp/writer.hpp"
#include "ir/ir.hpp"

namespace mmagen::cpp {

void print_decls(Writer& out, const ir::Module& module);
void print_gemm(Writer& out, const ir::Module& module);

}  // namespace mmagen::cpp
