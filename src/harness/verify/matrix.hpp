// Compiles many specs at once, and verifies them on a GPU or the simulator.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "generate/compile.hpp"
#include "gpu/gpu.hpp"

namespace mmagen {

struct MatrixResult {
  Exit status = Exit::done;
  std::string message;
  bool skipped = false;  ///< For want of a tool.
};

struct MatrixOptions {
  Route route = Route::llvm;
  unsigned jobs = 0;
  bool compiles = true;
  bool drawn = false;  ///< The rows are drawn GEMMs, which get drawn sizes and may not spill.
  std::optional<unsigned> simulator_seed;      ///< If set, each row also runs on the simulator.
  Gpu* gpu = nullptr;                          ///< Likewise.
  std::function<void(std::int64_t)> progress;  ///< Told how many more rows are done.
};

/// A row passes if it compiles to a binary, with its instruction in its kernel's assembly.
std::vector<MatrixResult> run_matrix(const std::vector<Resolution>& rows,
                                     const MatrixOptions& options);

/// The part of `assembly` that is the kernel's own; empty if it has no such kernel.
std::string_view kernel_body(std::string_view assembly, const std::string& kernel);

}  // namespace mmagen
