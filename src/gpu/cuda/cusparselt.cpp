// The numbers and prototypes are those of cusparseLt.h 0.8.
#include "gpu/cuda/cusparselt.hpp"

#include "gpu/cuda/toolkit.hpp"
#include "gpu/peers/calls.hpp"
#include "support/arithmetic.hpp"

namespace mmagen::cuda {
namespace {

constexpr int order_col = 1;
constexpr int order_row = 2;
constexpr std::uint32_t alignment = 16;

/// Room for any of the library's objects, whose size has been up to 13 KB.
struct alignas(64) Opaque {
  std::array<std::uint8_t, 16384> bytes{};
};

/// Calls `init(object)`, and the library's `destroy(object)` when the last owner goes.
Owned made(const SharedLibrary& library, const char* destroy,
           const std::function<void(Handle)>& init) {
  const auto memory = std::make_shared<Opaque>();
  init(memory.get());
  return {memory.get(), [memory, owner = owner_of(memory.get(), destroy, library)](
                            Handle /*object*/) mutable { owner.reset(); }};
}

/// cusparseComputeType.
int compute_type(Element accumulator) {
  static const std::map<Element, int> numbers{
      {Element::s32, 0}, {Element::f16, 1}, {Element::f32, 2}};
  return numbers.at(accumulator);
}

/// A product with its sparse input on the left, as PyTorch asks for it. For a sparse B, that is
/// the transpose of D.
class SparseProduct {
 public:
  /// An algorithm, ready to launch.
  struct Plan {
    Owned selection;
    Owned plan;
    std::shared_ptr<Buffer> workspace;
  };

  SparseProduct(const SharedLibrary& library, Handle handle, Device& device, Handle stream,
                const GemmProblem& problem)
      : library_(library),
        handle_(handle),
        device_(device),
        stream_(stream),
        problem_(problem),
        swapped_(problem.sparse == Role::b),
        sparse_(describe_input(left(), /*is_sparse=*/true)),
        dense_(describe_input(right(), /*is_sparse=*/false)),
        c_(describe_result(problem.adds_c || !is_fp8(problem.d.type) ? c_type() : Element::bf16)),
        d_(describe_result(problem.d.type)) {
    call_library(library_, "cusparseLtMatmulDescriptorInit", handle_, &product_, operation(left()),
                 operation(right()), sparse_.get(), dense_.get(), c_.get(), d_.get(),
                 compute_type(problem.accumulator));
    compress();
  }

  [[nodiscard]] int algorithms() const {
    constexpr int max_id = 1;
    int count = 0;
    call_library(library_, "cusparseLtMatmulAlgGetAttribute", handle_, selection().get(), max_id,
                 &count, sizeof count);
    return count;
  }

  [[nodiscard]] Plan plan_for(int algorithm) const {
    constexpr int config_id = 0;
    Plan result{selection()};
    call_library(library_, "cusparseLtMatmulAlgSetAttribute", handle_, result.selection.get(),
                 config_id, &algorithm, sizeof algorithm);
    result.plan = made(library_, "cusparseLtMatmulPlanDestroy", [&](Handle plan) {
      call_library(library_, "cusparseLtMatmulPlanInit", handle_, plan, &product_,
                   result.selection.get());
    });
    give_workspace(result);
    return result;
  }

  /// It overwrites the first copy of D.
  [[nodiscard]] Plan searched_plan() const {
    Plan result = plan_for(0);
    multiply("cusparseLtMatmulSearch", result, problem_.first);
    give_workspace(result);
    return result;
  }

  void multiply(const char* function, const Plan& plan, const GemmBuffers& buffers) const {
    const float alpha = 1;
    const float beta = problem_.adds_c ? 1 : 0;
    Handle stream = stream_;
    call_library(library_, function, handle_, plan.plan.get(), &alpha,
                 compressed_->address() + buffers.copy * pitch_, swapped_ ? buffers.a : buffers.b,
                 &beta, problem_.adds_c ? buffers.c : buffers.d, buffers.d,
                 plan.workspace->address(), &stream, 1);
  }

 private:
  [[nodiscard]] const MatrixLayout& left() const { return swapped_ ? problem_.b : problem_.a; }
  [[nodiscard]] const MatrixLayout& right() const { return swapped_ ? problem_.a : problem_.b; }
  [[nodiscard]] Element c_type() const { return (problem_.adds_c ? problem_.c : problem_.d).type; }
  /// Whether the matrix is row-major as this product sees it.
  [[nodiscard]] bool by_rows(const MatrixLayout& matrix) const {
    return (matrix.order == Order::row) != swapped_;
  }
  /// cusparseOperation_t. Inputs are described as they lie, in rows.
  [[nodiscard]] int operation(const MatrixLayout& input) const { return by_rows(input) ? 0 : 1; }

  [[nodiscard]] Owned describe(const MatrixLayout& layout,
                               const std::function<void(Handle)>& init) const {
    constexpr int batch_count = 0;
    constexpr int batch_stride = 1;
    Owned matrix = made(library_, "cusparseLtMatDescriptorDestroy", init);
    if (problem_.batches == 1) return matrix;
    const std::int64_t stride = layout.stride();
    call_library(library_, "cusparseLtMatDescSetAttribute", handle_, matrix.get(), batch_count,
                 &problem_.batches, sizeof problem_.batches);
    call_library(library_, "cusparseLtMatDescSetAttribute", handle_, matrix.get(), batch_stride,
                 &stride, sizeof stride);
    return matrix;
  }

  [[nodiscard]] Owned describe_input(const MatrixLayout& input, bool is_sparse) const {
    constexpr int half_zeros = 0;
    const auto init = [&](const char* function, Handle matrix, auto... sparsity) {
      call_library(library_, function, handle_, matrix, input.lines(), input.length(), input.ld,
                   alignment, data_type(input.type), order_row, sparsity...);
    };
    return describe(input, [&](Handle matrix) {
      is_sparse ? init("cusparseLtStructuredDescriptorInit", matrix, half_zeros)
                : init("cusparseLtDenseDescriptorInit", matrix);
    });
  }

  [[nodiscard]] Owned describe_result(Element type) const {
    const MatrixLayout& d = problem_.d;
    return describe(d, [&](Handle matrix) {
      call_library(library_, "cusparseLtDenseDescriptorInit", handle_, matrix,
                   swapped_ ? d.cols : d.rows, swapped_ ? d.rows : d.cols, d.ld, alignment,
                   data_type(type), by_rows(d) ? order_row : order_col);
    });
  }

  void compress() {
    constexpr std::size_t page = 4096;
    constexpr int is_sparse_a = 1;
    std::size_t scratch_bytes = 0;
    call_library(library_, "cusparseLtSpMMACompressedSize2", handle_, sparse_.get(), &pitch_,
                 &scratch_bytes);
    pitch_ = round_up(pitch_, page);
    compressed_ = std::make_unique<Buffer>(device_, pitch_ * problem_.copies);
    scratch_ = std::make_unique<Buffer>(device_, scratch_bytes);
    for (std::size_t copy = 0; copy < problem_.copies; ++copy) {
      call_library(library_, "cusparseLtSpMMACompress2", handle_, sparse_.get(), is_sparse_a,
                   operation(left()), swapped_ ? problem_.first.b : problem_.first.a,
                   compressed_->address() + copy * pitch_, scratch_->address(), stream_);
    }
  }

  [[nodiscard]] Owned selection() const {
    constexpr int default_algorithm = 0;
    return made(library_, "cusparseLtMatmulAlgSelectionDestroy", [&](Handle selection) {
      call_library(library_, "cusparseLtMatmulAlgSelectionInit", handle_, selection, &product_,
                   default_algorithm);
    });
  }

  void give_workspace(Plan& plan) const {
    std::size_t bytes = 0;
    call_library(library_, "cusparseLtMatmulGetWorkspace", handle_, plan.plan.get(), &bytes);
    plan.workspace = std::make_shared<Buffer>(device_, bytes);
  }

  Opaque product_;
  const SharedLibrary& library_;
  Handle handle_;
  Device& device_;
  Handle stream_;
  GemmProblem problem_;
  bool swapped_;
  Owned sparse_, dense_, c_, d_;
  std::size_t pitch_ = 0;  ///< Bytes from one compressed copy to the next.
  std::unique_ptr<Buffer> compressed_, scratch_;
};

/// The plan points into the product, so it is declared last and destroyed first.
struct Kernel {
  std::shared_ptr<const SparseProduct> product;
  SparseProduct::Plan plan;

  void operator()(const GemmBuffers& buffers) const {
    product->multiply("cusparseLtMatmul", plan, buffers);
  }
};

class Cusparselt {
 public:
  Cusparselt(Device& device, Handle stream);
  [[nodiscard]] std::vector<Contestant> contestants(const GemmProblem& problem) const;

 private:
  SharedLibrary library_;
  Device& device_;
  Handle stream_;
  Owned handle_;
};

Cusparselt::Cusparselt(Device& device, Handle stream)
    : library_(load_from_toolkit(
          "libcusparseLt", {0},
          "add the folder of cuSPARSELt, which comes with PyTorch, to LD_LIBRARY_PATH")),
      device_(device),
      stream_(stream),
      handle_(made(library_, "cusparseLtDestroy",
                   [&](Handle handle) { call_library(library_, "cusparseLtInit", handle); })) {}

std::vector<Contestant> Cusparselt::contestants(const GemmProblem& problem) const {
  if (problem.bias != 0 || problem.activation != GemmProblem::Activation::none || problem.scales)
    return {};
  for (const MatrixLayout& matrix : {problem.a, problem.b, problem.c, problem.d}) {
    if (!data_types().contains(matrix.type)) return {};
  }
  const auto product =
      std::make_shared<const SparseProduct>(library_, handle_.get(), device_, stream_, problem);
  const int count = product->algorithms();
  std::vector<Contestant> result;
  for (int id = 0; id <= count; ++id) {
    try {
      result.push_back(
          id < count
              ? Contestant{formatted("cuSPARSELt #{}", id), Kernel{product, product->plan_for(id)}}
              : Contestant{"cuSPARSELt's search", Kernel{product, product->searched_plan()}});
    } catch (const Error&) {
      if (id == count && result.empty()) throw;
    }
  }
  return result;
}

}  // namespace

PeerLibrary cusparselt() {
  return {.name = "cuSPARSELt", .is_sparse = true, .load = loaded_as<Cusparselt>};
}

}  // namespace mmagen::cuda
