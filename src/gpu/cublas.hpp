// The peer that `bench` compares with, loaded at run time.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gpu/cuda_device.hpp"

namespace mmagen {

/// A packed row-major A, column-major B and row-major D.
struct GemmProblem {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  Element input{};
  Element output{};
};

struct GemmBuffers {
  DeviceAddress a = 0;
  DeviceAddress b = 0;
  DeviceAddress d = 0;
};

struct Contestant {
  std::string name;
  std::function<void(const GemmBuffers&)> launch;
};

class Cublas {
 public:
  explicit Cublas(CudaDevice& device);

  /// cublasGemmEx, and the algorithms that cuBLASLt's heuristics rank first. All accumulate in f32.
  /// They must not outlive this object.
  [[nodiscard]] std::vector<Contestant> contestants(const GemmProblem& problem) const;

 private:
  using Owned = std::shared_ptr<void>;
  [[nodiscard]] Contestant classic(const GemmProblem& problem) const;
  [[nodiscard]] std::vector<Contestant> heuristics(const GemmProblem& problem) const;

  SharedLibrary lt_library_;
  SharedLibrary library_;
  cuda::Handle stream_;
  Buffer workspace_;
  Owned lt_handle_;
  Owned handle_;
};

}  // namespace mmagen
