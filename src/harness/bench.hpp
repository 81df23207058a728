#pragma once

#include "gpu/cublas.hpp"
#include "harness/gemm_shape.hpp"
#include "plan/resolve.hpp"

namespace mmagen {

struct BenchResult {
  GemmShape shape;
  std::string peer;  ///< The fastest of the library's kernels.
  double microseconds = 0;
  double peer_microseconds = 0;

  [[nodiscard]] double tera_ops(double time) const {
    return 2e-6 * static_cast<double>(shape.m * shape.n) * static_cast<double>(shape.k) / time;
  }
  [[nodiscard]] double ratio() const { return peer_microseconds / microseconds; }
};

/// Times the loaded module and the library in turns, on the same normal data, with enough copies of
/// it that none stays in L2. Both results are checked first. Times are medians.
BenchResult bench_gemm(const Resolution& resolution, const ir::Module& module,
                       const GemmShape& shape, CudaDevice& gpu, const Cublas& cublas);

/// Refuses a gemm that has no peer to be timed beside.
void require_a_peer(const Spec& spec);

}  // namespace mmagen
