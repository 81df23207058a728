// cuBLASLt or hipBLASLt, which have one design and differ in their numbers.
#pragma once

#include <map>

#include "gpu/peers/library.hpp"
#include "support/system/shared_library.hpp"

namespace mmagen {

struct LtDialect {
  std::string name;
  std::string prefix;  ///< Of its functions.
  std::size_t algorithm_bytes = 0;
  std::size_t workspace_bytes = 0;
  std::map<Element, int> data_types;
  /// By the accumulator, with tf32 for inputs of that type. One that is missing is done in f32.
  std::map<Element, int> compute_types;
  std::vector<ScaleMode> scale_modes;
  std::array<int, 2> operations{};  ///< As it is, and transposed.

  // Attributes. A pair is for the left and the right matrix.
  int batch_count = 0;
  int batch_offset = 0;
  std::array<int, 2> transposes{};
  int epilogue = 0;
  int bias_pointer = 0;
  int bias_type = 0;
  std::array<int, 2> scale_pointers{};
  std::optional<int> fast_accumulate;
  std::optional<int> reduction_schemes;

  bool takes_fp8_c = false;
};

/// A product as BLAS sees it. D is column-major there, so a row-major one is computed as B's
/// transpose times A's.
struct ColumnMajor {
  ColumnMajor(const LtDialect& dialect, const GemmProblem& problem);

  [[nodiscard]] std::pair<DeviceAddress, DeviceAddress> inputs(const GemmBuffers& buffers) const {
    return swapped ? std::pair{buffers.b, buffers.a} : std::pair{buffers.a, buffers.b};
  }

  bool swapped;
  MatrixLayout left, right;
  int left_operation, right_operation;
  int compute_type;
  Element scale_type;         ///< Of alpha and beta.
  std::uint64_t alpha, beta;  ///< In the low bytes.
};

class BlasLt {
 public:
  BlasLt(SharedLibrary library, LtDialect dialect, Device& device, Handle stream);

  [[nodiscard]] const LtDialect& dialect() const { return dialect_; }
  [[nodiscard]] DeviceAddress workspace() const { return workspace_.address(); }
  /// Whether the product can be put to the library at all.
  [[nodiscard]] bool can_describe(const GemmProblem& problem) const;
  /// The algorithms that its heuristics rank first. They must not outlive this object.
  [[nodiscard]] std::vector<Contestant> heuristics(const GemmProblem& problem) const;

 private:
  /// One of the library's objects that have attributes.
  struct Descriptor {
    Owned object;
    lt::Setter setter;
  };

  template <class... Parameters>
  void call(CFunction<int(Parameters...)> function,
            std::type_identity_t<Parameters>... arguments) const;
  template <class... Parameters>
  Owned create(CFunction<int(Handle*, Parameters...)> function, lt::Destructor destroy,
               std::type_identity_t<Parameters>... arguments) const;
  template <class T>
  void set(const Descriptor& descriptor, int attribute, const T& value) const;

  [[nodiscard]] Owned describe_matrix(const MatrixLayout& matrix, int batches) const;
  [[nodiscard]] Descriptor describe_product(const GemmProblem& problem) const;
  [[nodiscard]] Owned describe_preference(const GemmProblem& problem) const;
  [[nodiscard]] std::vector<LtScales> place_scales(const GemmProblem& problem) const;
  void use_scales(const Descriptor& product, const std::vector<LtScales>& scales,
                  std::size_t copy) const;

  SharedLibrary library_;
  LtDialect dialect_;
  Device& device_;
  Handle stream_;
  Buffer workspace_;
  Owned handle_;
};

}  // namespace mmagen
