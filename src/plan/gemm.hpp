// What a gemm computes, whatever the target.
#pragma once

#include "spec/spec.hpp"

namespace mmagen {

struct GemmInput {
  Role role{};  ///< What the caller knows it as.
  Element type{};
  bool k_contiguous = true;
  Sparsity sparsity = Sparsity::dense;
  std::optional<Scaling> scaling;

  [[nodiscard]] bool is_sparse() const { return sparsity != Sparsity::dense; }
};

struct Gemm {
  /// What vector loads and TMA need of a matrix's address and strides, in bytes.
  static constexpr int vector_bytes = 16;

  explicit Gemm(const Spec& spec);

  std::optional<int> m, n, k;  ///< Empty if dynamic.
  GemmInput a, b;

  Element c{}, d{}, accumulator{};
  Order layout_d = Order::row;
  GemmOptions options;

  /// The same product as the transpose of D: the inputs swap, and the bias runs down the rows.
  [[nodiscard]] Gemm transposed() const;
  [[nodiscard]] bool is_transposed() const { return a.role == Role::b; }
  /// The type of the epilogue's arithmetic, and of alpha and beta: f32, f64 or s32.
  [[nodiscard]] Element arithmetic() const;
  [[nodiscard]] bool sums_are_results() const {
    return options.epilogue == Epilogue{} && accumulator == arithmetic();
  }
  [[nodiscard]] bool promises_vectors() const { return options.alignment >= vector_bytes; }
  /// The instructions that multiply these types.
  [[nodiscard]] Request request() const;
  /// Whether the instruction's sums are so short that they must be added up outside it.
  [[nodiscard]] bool needs_promotion(const Instruction& mma) const;
};

}  // namespace mmagen
