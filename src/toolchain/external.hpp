// The compile steps that other programs do. Each fails unless its tool wrote a whole file.
#pragma once

#include <string>
#include <vector>

#include "catalog/target.hpp"
#include "toolchain/report.hpp"

namespace mmagen {

/// CUDA to PTX, through nvcc. Fails unless the PTX has each of `kernels`.
std::string compile_cuda(const std::string& source, const Target& target, Version ptx,
                         const std::vector<std::string>& kernels = {});

struct Cubin {
  std::string binary;
  std::vector<KernelReport> reports;
};
/// For `gpu`, which is the PTX's own target or a later one that it covers.
/// With `on_all_cores` the kernels are compiled side by side, to the same code.
Cubin assemble_ptx(const std::string& text, const Target& gpu, Version ptx,
                   bool on_all_cores = false);

struct FatbinPart {
  const Target* target = nullptr;
  std::string cubin;
  std::string ptx;  ///< May be empty.
};
/// Through fatbinary.
std::string make_fatbin(const std::vector<FatbinPart>& parts);

/// HIP to assembly, through clang. It needs no ROCm.
std::string compile_hip(const std::string& source, const Target& target, int wave);
/// Assembly to a relocatable object, through clang.
std::string assemble_amdgcn(const std::string& assembly, const Target& target, int wave);

}  // namespace mmagen
