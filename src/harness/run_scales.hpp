// The part of `run` that reads a gemm's scales, and what lies as they do. It takes the shapes that
// Python's `Scale.place` and `_spread` take.
#pragma once

#include "harness/data/gemm_data.hpp"
#include "harness/run.hpp"

namespace mmagen {

/// How messages name the leading axis.
std::string_view batch_axis(const GemmOptions& options);

/// An array of an input's scales, zero points or offsets, whose shape has been checked.
class UserScales {
 public:
  /// `shape` has A's height in memory.
  UserScales(const UserArray& array, const Gemm& gemm, Role input, const GemmShape& shape,
             int batches);

  /// Whether it has an axis of batches or groups.
  [[nodiscard]] bool has_batches() const {
    return parts_ > 1 || (batches_ == 1 && array_.shape().size() == 3);
  }
  void copy_to(Matrix& matrix, std::int64_t batch) const;

 private:
  const UserArray& array_;
  int batches_;             ///< 0 if the input has no such axis.
  std::int64_t parts_ = 1;  ///< `batches_`, or 1 if they share it.
};

void copy_global_scale(const UserArray& array, Role matrix, const Gemm& gemm, GemmData& data);

}  // namespace mmagen
