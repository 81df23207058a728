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

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ArrayShape& shape() const { return shape_; }
  /// `axes` names them for the message: "M x K".
  void require_shape(const ArrayShape& wanted, std::string_view axes) const;
  /// The array's elements, if it has from one to `most` along one axis. Refuses any other.
  [[nodiscard]] std::vector<double> numbers(int most) const;

  /// Rounds the array, or one matrix along its leading axis, to the type of `matrix`, whose shape
  /// it has, but for axes of 1. Refuses a value that the type has nothing near to, and warns of one
  /// past its range.
  void copy_to(Matrix& matrix, std::int64_t leading = 0) const;

 private:
  [[nodiscard]] const NpyArray& array() const;

  std::string name_;
  std::string path_;
  mutable std::optional<NpyArray> array_;
  ArrayShape shape_;
  Warn warn_;
  mutable bool warned_ = false;
};

}  // namespace mmagen
