#include "gpu/cublas.hpp"

#include "support/error.hpp"
#include "support/process.hpp"

namespace mmagen {
namespace {

using cuda::Handle;

constexpr std::size_t workspace_bytes = std::size_t{64} << 20;
constexpr int compute_32f = 68;
constexpr int as_stored = 0;
constexpr int transposed = 1;
constexpr float one = 1;
constexpr float zero = 0;

/// cublasLtMatmulHeuristicResult_t.
struct Heuristic {
  std::array<std::uint64_t, 8> algorithm{};
  std::size_t workspace = 0;
  int state = 0;
  float waves = 0;
  std::array<int, 4> reserved{};
};

int data_type(Element type) {
  if (type == Element::f32) return 0;
  return type == Element::f16 ? 2 : 14;
}

SharedLibrary load(std::string_view stem) {
  std::vector<std::string> files;
  for (const std::string& folder : {std::string(), environment_variable("CUDA_HOME") + "/lib64/",
                                    std::string("/usr/local/cuda/lib64/")}) {
    for (const int major : {13, 12}) files.push_back(formatted("{}{}.so.{}", folder, stem, major));
  }
  return {files, "install the CUDA toolkit's cuBLAS, or add its folder to LD_LIBRARY_PATH"};
}

template <class... Args>
void call(const SharedLibrary& library, const char* function, Args... args) {
  if (const int status = library.call(function, args...); status != 0) {
    fail(Exit::environment, "{} failed with status {}", function, status);
  }
}

/// Calls `create(&object, args...)`, and `destroy(object)` when the last owner goes.
template <class... Args>
std::shared_ptr<void> owned(const SharedLibrary& library, const char* create, const char* destroy,
                            Args... args) {
  Handle object = nullptr;
  call(library, create, &object, args...);
  return {object, [&library, destroy](Handle each) { std::ignore = library.call(destroy, each); }};
}

}  // namespace

Cublas::Cublas(CudaDevice& device)
    : lt_library_(load("libcublasLt")),
      library_(load("libcublas")),
      stream_(device.stream()),
      workspace_(device, workspace_bytes),
      lt_handle_(owned(lt_library_, "cublasLtCreate", "cublasLtDestroy")),
      handle_(owned(library_, "cublasCreate_v2", "cublasDestroy_v2")) {
  call(library_, "cublasSetStream_v2", handle_.get(), stream_);
  constexpr int disallow_reduced_precision_reduction = 16;
  call(library_, "cublasSetMathMode", handle_.get(), disallow_reduced_precision_reduction);
  call(library_, "cublasSetWorkspace_v2", handle_.get(), workspace_.address(), workspace_bytes);
}

// cuBLAS is column-major, so both of these compute D's transpose, as B's transpose times A's.

Contestant Cublas::classic(const GemmProblem& problem) const {
  return {"cuBLAS", [this, problem](const GemmBuffers& buffers) {
            constexpr int default_algorithm = -1;
            const auto [m, n, k] =
                std::array{static_cast<int>(problem.m), static_cast<int>(problem.n),
                           static_cast<int>(problem.k)};
            const int input = data_type(problem.input);
            call(library_, "cublasGemmEx", handle_.get(), transposed, as_stored, n, m, k, &one,
                 buffers.b, input, k, buffers.a, input, k, &zero, buffers.d,
                 data_type(problem.output), n, compute_32f, default_algorithm);
          }};
}

std::vector<Contestant> Cublas::heuristics(const GemmProblem& problem) const {
  constexpr int attribute_transa = 3;
  constexpr int attribute_max_workspace = 1;
  const auto layout = [&](Element type, std::int64_t rows, std::int64_t cols) {
    return owned(lt_library_, "cublasLtMatrixLayoutCreate", "cublasLtMatrixLayoutDestroy",
                 data_type(type), rows, cols, rows);
  };
  const Owned a = layout(problem.input, problem.k, problem.m);
  const Owned b = layout(problem.input, problem.k, problem.n);
  const Owned d = layout(problem.output, problem.n, problem.m);
  const Owned product = owned(lt_library_, "cublasLtMatmulDescCreate", "cublasLtMatmulDescDestroy",
                              compute_32f, data_type(Element::f32));
  call(lt_library_, "cublasLtMatmulDescSetAttribute", product.get(), attribute_transa, &transposed,
       sizeof transposed);
  const Owned preference =
      owned(lt_library_, "cublasLtMatmulPreferenceCreate", "cublasLtMatmulPreferenceDestroy");
  call(lt_library_, "cublasLtMatmulPreferenceSetAttribute", preference.get(),
       attribute_max_workspace, &workspace_bytes, sizeof workspace_bytes);

  // Partial sums of a split K stay in f32, as mmagen's do, and are never rounded to D's type.
  constexpr int attribute_reduction_schemes = 3;
  constexpr std::uint32_t in_compute_type = 2;
  call(lt_library_, "cublasLtMatmulPreferenceSetAttribute", preference.get(),
       attribute_reduction_schemes, &in_compute_type, sizeof in_compute_type);

  std::vector<Heuristic> found(8);
  int count = 0;
  call(lt_library_, "cublasLtMatmulAlgoGetHeuristic", lt_handle_.get(), product.get(), b.get(),
       a.get(), d.get(), d.get(), preference.get(), static_cast<int>(found.size()), found.data(),
       &count);
  found.resize(static_cast<std::size_t>(count));
  std::vector<Contestant> result;
  result.reserve(found.size());
  for (const Heuristic& heuristic : found) {
    result.push_back(
        {formatted("cuBLASLt #{}", result.size() + 1), [=, this](const GemmBuffers& buffers) {
           call(lt_library_, "cublasLtMatmul", lt_handle_.get(), product.get(), &one, buffers.b,
                b.get(), buffers.a, a.get(), &zero, buffers.d, d.get(), buffers.d, d.get(),
                heuristic.algorithm.data(), workspace_.address(), workspace_bytes, stream_);
         }});
  }
  return result;
}

std::vector<Contestant> Cublas::contestants(const GemmProblem& problem) const {
  std::vector<Contestant> all = heuristics(problem);
  all.push_back(classic(problem));
  return all;
}

}  // namespace mmagen
