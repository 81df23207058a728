// Computes one product twice, with a generated GEMM and with a kernel made from a tile header.
#include <cuda_fp16.h>

#include <cstdio>

#include "linear.h"
#include "tile.hpp"

namespace {

constexpr int m = tile::m, n = tile::n, k = tile::k;

struct Matrices {
  half a[m][k];
  half b[n][k];
  float from_gemm[m][n];
  float from_tile[m][n];
};

__global__ void multiply(const half* a, const half* b, float* d) {
  tile::a_frag left;
  tile::b_frag right;
  tile::c_frag sum{};
  tile::load(left, a, k);
  tile::load(right, b, k);
  tile::mma(sum, left, right, sum);
  tile::store(sum, d, n);
}

int run_gemm(Matrices& matrices) {
  linear_args args = {};
  args.m = m;
  args.n = n;
  args.k = k;
  args.a = matrices.a;
  args.b = matrices.b;
  args.d = matrices.from_gemm;
  if (const size_t bytes = linear_workspace_bytes(&args)) {
    cudaMalloc(&args.workspace, bytes);
    cudaMemset(args.workspace, 0, bytes);
  }
  return linear(&args, nullptr);
}

// Small integers, so that every sum is exact.
void fill(Matrices& matrices) {
  for (int l = 0; l < k; ++l) {
    for (int i = 0; i < m; ++i) matrices.a[i][l] = float((i + 2 * l) % 7);
    for (int j = 0; j < n; ++j) matrices.b[j][l] = float((3 * j + l) % 5);
  }
}

int count_wrong(const Matrices& matrices) {
  int wrong = 0;
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      float sum = 0;
      for (int l = 0; l < k; ++l) sum += float(matrices.a[i][l]) * float(matrices.b[j][l]);
      wrong += matrices.from_gemm[i][j] != sum || matrices.from_tile[i][j] != sum;
    }
  }
  return wrong;
}

}  // namespace

int main() {
  Matrices* matrices = nullptr;
  if (const cudaError_t error = cudaMallocManaged(&matrices, sizeof *matrices)) {
    std::printf("no GPU to run on: %s\n", cudaGetErrorString(error));
    return 77;
  }
  fill(*matrices);
  if (const int status = run_gemm(*matrices)) {
    std::printf("%s\n", linear_error(status));
    return 1;
  }
  multiply<<<1, 32>>>(matrices->a[0], matrices->b[0], matrices->from_tile[0]);
  cudaDeviceSynchronize();
  const int wrong = count_wrong(*matrices);
  std::printf("%d of %d elements are wrong\n", wrong, m * n);
  return wrong == 0 ? 0 : 1;
}
