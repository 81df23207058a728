#include "gpu/cublas.hpp"

#include "gpu/cublas_scales.hpp"
#include "gpu/vendor_library.hpp"

namespace mmagen {
namespace {

using cuda::Handle;
using cuda::Owned;
using vendor::call;
using vendor::data_type;
using vendor::is_fp8;
using enum Element;

constexpr std::size_t workspace_bytes = std::size_t{64} << 20;

/// cublasLtMatmulHeuristicResult_t.
struct Heuristic {
  std::array<std::uint64_t, 8> algorithm{};
  std::size_t workspace = 0;
  int state = 0;
  float waves = 0;
  std::array<int, 4> reserved{};
};

/// cublasComputeType_t.
int compute_type(const GemmProblem& problem) {
  static const std::map<Element, int> by_accumulator{{f16, 64}, {f32, 68}, {f64, 70}, {s32, 72}};
  constexpr int fast_tf32 = 77;
  return problem.a.type == tf32 ? fast_tf32 : by_accumulator.at(problem.accumulator);
}

/// The type of alpha and beta.
Element scale_type(const GemmProblem& problem) {
  return problem.accumulator == s32 && problem.d.type != s32 ? f32 : problem.accumulator;
}

/// cuBLAS's D is column-major, so it computes a row-major one as B's transpose times A's.
struct ColumnMajor {
  explicit ColumnMajor(const GemmProblem& problem)
      : swapped(problem.d.order == Order::row),
        left(swapped ? problem.b : problem.a),
        right(swapped ? problem.a : problem.b),
        transposes_left(left.order == problem.d.order ? 0 : 1),
        transposes_right(right.order == problem.d.order ? 0 : 1),
        alpha(encode(scale_type(problem), 1)),
        beta(problem.adds_c ? alpha : 0) {}

  [[nodiscard]] std::pair<DeviceAddress, DeviceAddress> inputs(const GemmBuffers& buffers) const {
    return swapped ? std::pair{buffers.b, buffers.a} : std::pair{buffers.a, buffers.b};
  }

  bool swapped;
  MatrixLayout left, right;
  int transposes_left, transposes_right;  ///< cublasOperation_t.
  std::uint64_t alpha, beta;              ///< In the low bytes.
};

SharedLibrary load(std::string_view stem) {
  return vendor::load(stem, {13, 12},
                      "install the CUDA toolkit's cuBLAS, or add its folder to LD_LIBRARY_PATH");
}

/// Calls `create(&object, args...)`, and `destroy(object)` when the last owner goes.
template <class... Args>
Owned owned(const SharedLibrary& library, const char* create, const char* destroy, Args... args) {
  Handle object = nullptr;
  call(library, create, &object, args...);
  return cuda::owner_of(object, destroy, library);
}

/// One of cuBLASLt's objects that have attributes.
class Descriptor {
 public:
  template <class... Args>
  Descriptor(const SharedLibrary& library, const std::string& kind, Args... args)
      : library_(&library), setter_(kind + "SetAttribute") {
    Handle object = nullptr;
    call(library, (kind + "Create").c_str(), &object, args...);
    object_ = cuda::owner_of(object, kind + "Destroy", library);
  }

  template <class T>
  void set(int attribute, const T& value) const {
    call(*library_, setter_.c_str(), get(), attribute, &value, sizeof value);
  }
  [[nodiscard]] Handle get() const { return object_.get(); }

 private:
  const SharedLibrary* library_;
  std::string setter_;
  Owned object_;
};

Descriptor describe_matrix(const SharedLibrary& library, const MatrixLayout& matrix, int batches) {
  constexpr int batch_count = 5;
  constexpr int batch_offset = 6;
  Descriptor layout(library, "cublasLtMatrixLayout", data_type(matrix.type), matrix.length(),
                    matrix.lines(), matrix.ld);
  if (batches > 1) {
    layout.set(batch_count, batches);
    layout.set(batch_offset, matrix.stride());
  }
  return layout;
}

std::uint32_t epilogue_bit(GemmProblem::Activation activation) {
  switch (activation) {
    case GemmProblem::Activation::none: return 0;
    case GemmProblem::Activation::relu: return 2;
    case GemmProblem::Activation::gelu_tanh: return 32;
  }
  fail(Exit::bug, "no such activation");
}

/// cublasLtEpilogue_t.
std::uint32_t epilogue_of(const GemmProblem& problem) {
  constexpr std::uint32_t plain = 1;
  constexpr std::uint32_t bias = 4;
  const std::uint32_t bits = epilogue_bit(problem.activation) | (problem.bias != 0 ? bias : 0);
  return bits == 0 ? plain : bits;
}

Descriptor describe_product(const SharedLibrary& library, const GemmProblem& problem) {
  constexpr int transa = 3;
  constexpr int transb = 4;
  constexpr int epilogue = 7;
  constexpr int bias_pointer = 8;
  constexpr int fast_accum = 25;
  constexpr int bias_data_type = 26;
  const ColumnMajor seen(problem);
  Descriptor product(library, "cublasLtMatmulDesc", compute_type(problem),
                     data_type(scale_type(problem)));
  product.set(transa, seen.transposes_left);
  product.set(transb, seen.transposes_right);
  product.set(epilogue, epilogue_of(problem));
  if (problem.fast_accumulate) product.set(fast_accum, std::int8_t{1});
  if (problem.bias == 0) return product;
  product.set(bias_pointer, problem.bias);
  if (problem.c.type != problem.d.type || bits_of(problem.a.type) == 8)
    product.set(bias_data_type, data_type(problem.c.type));
  return product;
}

/// The scales of cuBLAS's left matrix, then those of its right one; empty without scales.
std::vector<CublasScales> place_scales(Device& device, const GemmProblem& problem) {
  if (!problem.scales) return {};
  std::vector<CublasScales> scales{{device, problem, Role::a}, {device, problem, Role::b}};
  if (ColumnMajor(problem).swapped) std::swap(scales[0], scales[1]);
  return scales;
}

void use_scales(const Descriptor& product, const std::vector<CublasScales>& scales,
                std::size_t copy) {
  constexpr int a_scale_pointer = 17;
  constexpr int a_scale_mode = 31;
  for (int side = 0; const CublasScales& each : scales) {
    // Releases before 12.8 have only the default mode, and no attribute for it.
    if (each.mode() != ScaleMode::scalar)
      product.set(a_scale_mode + side, static_cast<std::int32_t>(each.mode()));
    product.set(a_scale_pointer + side++, each.address(copy));
  }
}

Descriptor describe_preference(const SharedLibrary& library, const GemmProblem& problem) {
  constexpr int max_workspace_bytes = 1;
  constexpr int reduction_scheme_mask = 3;
  constexpr std::uint32_t in_compute_type = 2;
  Descriptor preference(library, "cublasLtMatmulPreference");
  preference.set(max_workspace_bytes, workspace_bytes);
  // Split-K's partial results are never rounded to a narrower D, as mmagen's are not.
  if (problem.d.type != problem.accumulator) preference.set(reduction_scheme_mask, in_compute_type);
  return preference;
}

/// cuBLASLt wants a description of a C that it does not read, and none of FP8.
MatrixLayout c_for(const GemmProblem& problem) {
  if (problem.adds_c) return problem.c;
  MatrixLayout unread = problem.d;
  if (is_fp8(unread.type)) unread.type = bf16;
  return unread;
}

}  // namespace

Cublas::Cublas(Device& device, Handle stream)
    : lt_library_(load("libcublasLt")),
      library_(load("libcublas")),
      device_(device),
      stream_(stream),
      workspace_(device, workspace_bytes),
      lt_handle_(owned(lt_library_, "cublasLtCreate", "cublasLtDestroy")),
      handle_(owned(library_, "cublasCreate_v2", "cublasDestroy_v2")) {
  call(library_, "cublasSetStream_v2", handle_.get(), stream_);
  constexpr int disallow_reduced_precision_reduction = 16;
  call(library_, "cublasSetMathMode", handle_.get(), disallow_reduced_precision_reduction);
  call(library_, "cublasSetWorkspace_v2", handle_.get(), workspace_.address(), workspace_bytes);
}

Contestant Cublas::classic(const GemmProblem& problem) const {
  const auto launch = [this, problem, seen = ColumnMajor(problem)](const GemmBuffers& buffers) {
    constexpr int default_algorithm = -1;
    const auto small = [](std::int64_t size) { return static_cast<int>(size); };
    const MatrixLayout& d = problem.d;
    const auto [left, right] = seen.inputs(buffers);
    const auto [m, n, k] = std::array{small(d.length()), small(d.lines()), small(problem.a.cols)};
    if (problem.batches == 1) {
      call(library_, "cublasGemmEx", handle_.get(), seen.transposes_left, seen.transposes_right, m,
           n, k, &seen.alpha, left, data_type(seen.left.type), small(seen.left.ld), right,
           data_type(seen.right.type), small(seen.right.ld), &seen.beta, buffers.d,
           data_type(d.type), small(d.ld), compute_type(problem), default_algorithm);
      return;
    }
    call(library_, "cublasGemmStridedBatchedEx", handle_.get(), seen.transposes_left,
         seen.transposes_right, m, n, k, &seen.alpha, left, data_type(seen.left.type),
         small(seen.left.ld), seen.left.stride(), right, data_type(seen.right.type),
         small(seen.right.ld), seen.right.stride(), &seen.beta, buffers.d, data_type(d.type),
         small(d.ld), d.stride(), problem.batches, compute_type(problem), default_algorithm);
  };
  return {"cuBLAS", launch};
}

std::vector<Contestant> Cublas::heuristics(const GemmProblem& problem) const {
  const ColumnMajor seen(problem);
  const Descriptor product = describe_product(lt_library_, problem);
  const Descriptor left = describe_matrix(lt_library_, seen.left, problem.batches);
  const Descriptor right = describe_matrix(lt_library_, seen.right, problem.batches);
  const Descriptor c = describe_matrix(lt_library_, c_for(problem), problem.batches);
  const Descriptor d = describe_matrix(lt_library_, problem.d, problem.batches);
  const std::vector<CublasScales> scales = place_scales(device_, problem);
  use_scales(product, scales, 0);

  std::array<Heuristic, 8> found{};
  int count = 0;
  if (lt_library_.call("cublasLtMatmulAlgoGetHeuristic", lt_handle_.get(), product.get(),
                       left.get(), right.get(), c.get(), d.get(),
                       describe_preference(lt_library_, problem).get(),
                       static_cast<int>(found.size()), found.data(), &count) != 0)
    return {};
  std::vector<Contestant> result;
  for (const Heuristic& heuristic : std::span(found).first(static_cast<std::size_t>(count))) {
    const auto launch = [=, this](const GemmBuffers& buffers) {
      const auto [first, second] = seen.inputs(buffers);
      use_scales(product, scales, buffers.copy);
      call(lt_library_, "cublasLtMatmul", lt_handle_.get(), product.get(), &seen.alpha, first,
           left.get(), second, right.get(), &seen.beta, problem.adds_c ? buffers.c : buffers.d,
           c.get(), buffers.d, d.get(), heuristic.algorithm.data(), workspace_.address(),
           workspace_bytes, stream_);
    };
    result.push_back({formatted("cuBLASLt #{}", result.size() + 1), launch});
  }
  return result;
}

std::vector<Contestant> Cublas::contestants(const GemmProblem& problem) const {
  for (const MatrixLayout& matrix : {problem.a, problem.b, problem.c, problem.d}) {
    if (data_type(matrix.type) < 0) return {};
  }
  if (problem.scales && !cublas_scale_modes(problem)) return {};
  // cuBLASLt's bias runs along the lines of D.
  if (problem.bias != 0 && problem.d.order != Order::row) return {};
  std::vector<Contestant> all = heuristics(problem);
  const bool is_plain =
      !problem.adds_c && problem.bias == 0 && problem.activation == GemmProblem::Activation::none;
  if (is_plain && !is_fp8(problem.a.type)) all.push_back(classic(problem));
  return all;
}

}  // namespace mmagen
