// One scale of an input from global memory, whatever its format and layout.
#pragma once

#include "kernels/gemm/scope.hpp"
#include "plan/gemm.hpp"

namespace mmagen::kernels {

/// A row of the input (not of its blocks), a block of K, and a batch. It must lie inside.
struct ScalePlace {
  ir::Value row;
  ir::Value block;
  ir::Value batch = 0;
};

class ScaleReader {
 public:
  /// `side` is a or b, as `gemm` and the kernel's arguments have them.
  ScaleReader(const KernelParts& parts, const Gemm& gemm, Role side);

  /// As an f32.
  [[nodiscard]] ir::Value load(Scope& b, const ScalePlace& place) const {
    return value_of(load_code(b, place));
  }
  /// The same in two halves, with a u32 between them, so that nothing waits for the load.
  [[nodiscard]] ir::Value load_code(Scope& b, const ScalePlace& place) const {
    return code_at(b, index_of(b, place));
  }
  [[nodiscard]] ir::Value code_at(Scope& b, const ir::Value& index) const;
  [[nodiscard]] ir::Value value_of(const ir::Value& code) const;
  /// Among the scales, and among the zero points.
  [[nodiscard]] ir::Value index_of(Scope& b, const ScalePlace& place) const;

 private:
  const Target& target_;
  Scaling scaling_;
  std::string name_;
};

}  // namespace mmagen::kernels
