// Finds the programs that mmagen runs. Each function fails with what to install.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/target.hpp"

namespace mmagen {

/// That of the LLVM which is linked in.
std::string llvm_version();

/// Every program of one of these names, in the order of the folders to search.
std::vector<std::string> programs_named(const std::vector<std::string>& names);
/// The CUDA release that a program belongs to.
Version release_of(const std::string& program);

/// `ptxas`, `nvcc` or `fatbinary`: the first whose release can build PTX `ptx` for `target`.
std::string find_cuda_tool(const std::string& name, const Target& target, Version ptx);

/// What this release of ptxas is known to get wrong in a wgmma whose A is in registers, if
/// anything.
std::optional<std::string> wgmma_fault_of(Version release);

/// `clang`, `ld.lld` and their kin, by their versioned name first.
std::string find_llvm_tool(const std::string& name);

/// Runs a tool and returns what it said. Fails with that if the tool does, or if it takes longer
/// than `input_bytes` warrant. With a `folder`, it works and keeps its temporary files there.
std::string run_tool(const std::vector<std::string>& command, const std::string& folder = "",
                     std::size_t input_bytes = 0);

}  // namespace mmagen
