#pragma once

#include <functional>

#include "harness/data/npy.hpp"

namespace mmagen {

/// A user's .npy file. Its refusals name the file, and any element by its index in the array. A
/// large file's data is read at its first use, so that its shape can be refused before.
class UserArray {
 public:
  using Warn = std::function<void(std::string_view)>;

  /// `path` may be "-".
  UserArray(std::string_view flag, const std::string& path, Warn warn);
  /// A number that stands in place of a file. It has no axes.
  UserArray(std::string_view flag, double number, Warn warn);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ArrayShape& shape() const { return shape_; }
  /// `axes` names them for the message: "M x K".
  void require_shape(const ArrayShape& wanted, std::string_view axes) const;
  /// How many elements it has.
  [[nodiscard]] std::int64_t size() const;

  /// Rounds the array, or one matrix along its leading axis, to the type of `matrix`, whose shape
  /// it has, but for axes of 1. Refuses a value that the type has nothing near to, and warns of one
  /// past its range.
  void copy_to(Matrix& matrix, std::int64_t leading = 0) const;
  /// Likewise for one of its equal `parts`, whatever its shape, to a matrix of one row or column.
  /// A part of one number fills the matrix.
  void copy_part_to(Matrix& vector, std::int64_t part, std::int64_t parts) const;

 private:
  class Range;

  [[nodiscard]] std::uint64_t code_at(std::span<const std::int64_t> index,
                                      const Range& range) const;
  [[nodiscard]] const NpyArray& array() const;

  std::string name_;
  std::string path_;
  mutable std::optional<NpyArray> array_;
  std::optional<double> number_;
  ArrayShape shape_;
  Warn warn_;
  mutable bool warned_ = false;
};

}  // namespace mmagen
