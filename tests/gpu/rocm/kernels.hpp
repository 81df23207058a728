// A code object's kernels as the runtime knows them, from its metadata, and what they compute.
#pragma once

#include "gpu/rocm/machine.hpp"

namespace mmagen::mock {

struct Kernel {
  struct Parameter {
    std::size_t bytes = 0;
    bool is_pointer = false;
    bool operator==(const Parameter&) const = default;
  };

  std::string name;
  std::vector<Parameter> parameters;  ///< Without the hidden ones, which the runtime fills.
  int wave = 0;
  unsigned most_threads = 0;
  unsigned static_shared_bytes = 0;
  int device = 0;
};

struct CodeObject {
  std::string processor;  ///< Such as gfx942 or gfx11-generic.
  std::vector<Kernel> kernels;
};

CodeObject read_code_object(const void* image);

struct Grid {
  unsigned blocks = 0;
  unsigned threads = 0;
  unsigned shared_bytes = 0;
};

/// Reads the arguments as the metadata says. The mock cannot run machine code, so the result
/// simulates the first kernel of MOCK_SPECS with the same name, parameters, wave size and block.
std::function<void()> computation(const Kernel& kernel, const Grid& grid, void* const* arguments);

}  // namespace mmagen::mock
