// Calls a generated GEMM, directly and from a CUDA graph, and checks every element.
//
//   mmagen --spec specs/linear_bf16.json -o linear_bf16.cu
//   mmagen --spec specs/linear_bf16.json -o linear_bf16.h
//   nvcc -gencode arch=compute_90a,code=sm_90a -I. examples/linear.cu linear_bf16.cu
#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "linear_bf16.h"

namespace {

constexpr int m = 300, n = 4096, k = 4096;

template <class T>
T* on_device(const std::vector<T>& values) {
  T* copy = nullptr;
  if (const cudaError_t error = cudaMalloc(&copy, values.size() * sizeof *copy)) {
    std::printf("%s\n", cudaGetErrorString(error));
    std::exit(1);
  }
  cudaMemcpy(copy, values.data(), values.size() * sizeof *copy, cudaMemcpyHostToDevice);
  return copy;
}

// Row i of x picks input 13 i, so y[i][j] is weights[j][13 i].
bool is_right(const __nv_bfloat16* result, const std::vector<__nv_bfloat16>& weights) {
  std::vector<__nv_bfloat16> y(m * n);
  cudaMemcpy(y.data(), result, y.size() * sizeof *result, cudaMemcpyDeviceToHost);
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      if (float(y[i * n + j]) != float(weights[j * k + 13 * i])) return false;
    }
  }
  return true;
}

}  // namespace

int main() {
  std::vector<__nv_bfloat16> x(m * k, 0.0f), weights(n * k);
  for (int i = 0; i < m; ++i) x[i * k + 13 * i] = 1.0f;
  for (int i = 0; i < n * k; ++i) weights[i] = float(i % 251 + 1);
  __nv_bfloat16* y = on_device(std::vector<__nv_bfloat16>(m * n, 0.0f));

  linear_bf16_args args = {};
  args.m = m;
  args.n = n;
  args.k = k;
  args.a = on_device(x);
  args.b = on_device(weights);
  args.d = y;
  args.workspace = on_device(std::vector<char>(linear_bf16_workspace_bytes(&args)));

  if (const int status = linear_bf16(&args, nullptr)) {
    std::printf("%s\n", linear_bf16_error(status));
    return 1;
  }
  const bool direct = is_right(y, weights);

  cudaMemset(y, 0, m * n * sizeof *y);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  linear_bf16(&args, stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&replay, graph);
  cudaGraphLaunch(replay, stream);
  const bool captured = is_right(y, weights);

  std::printf("direct: %s; from a graph: %s\n", direct ? "right" : "wrong",
              captured ? "right" : "wrong");
  return direct && captured ? 0 : 1;
}
