// The peer that `bench` compares with, loaded at run time.
#pragma once

#include "gpu/driver.hpp"
#include "gpu/peer_problem.hpp"

namespace mmagen {

class Cublas {
 public:
  Cublas(Device& device, cuda::Handle stream);

  /// The algorithms that cuBLASLt's heuristics rank first, and cublasGemmEx where it has the
  /// epilogue. Any may still fail when it is launched. They must not outlive this object.
  [[nodiscard]] std::vector<Contestant> contestants(const GemmProblem& problem) const;

 private:
  [[nodiscard]] Contestant classic(const GemmProblem& problem) const;
  [[nodiscard]] std::vector<Contestant> heuristics(const GemmProblem& problem) const;

  SharedLibrary lt_library_;
  SharedLibrary library_;
  Device& device_;
  cuda::Handle stream_;
  Buffer workspace_;
  cuda::Owned lt_handle_;
  cuda::Owned handle_;
};

}  // namespace mmagen
