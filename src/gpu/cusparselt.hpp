// The peer for sparse products, loaded at run time.
#pragma once

#include "gpu/driver.hpp"
#include "gpu/peer_problem.hpp"

namespace mmagen {

class Cusparselt {
 public:
  Cusparselt(Device& device, cuda::Handle stream);

  /// Compresses the sparse input once for each copy. Gives a kernel for every algorithm, and for
  /// the winner of the library's own search, which may split K; none with a bias, an activation or
  /// scales. Fails if the library refuses the product. They must not outlive this object.
  [[nodiscard]] std::vector<Contestant> contestants(const GemmProblem& problem) const;

 private:
  SharedLibrary library_;
  Device& device_;
  cuda::Handle stream_;
  cuda::Owned handle_;
};

}  // namespace mmagen
