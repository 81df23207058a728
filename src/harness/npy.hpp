// NumPy's .npy files, of format versions 1 to 3.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "numeric/matrix.hpp"

namespace mmagen {

using ArrayShape = std::vector<std::int64_t>;
/// As Python prints it: (16, 8).
std::string shape_text(const ArrayShape& shape);

/// An array of booleans, integers or real floats, in either order and either byte order.
class NpyArray {
 public:
  /// Refuses any other file, and says what it is.
  explicit NpyArray(std::string file);

  [[nodiscard]] const ArrayShape& shape() const { return shape_; }
  /// Exact. `index` has a number for each axis.
  [[nodiscard]] long double at(std::span<const std::int64_t> index) const;

 private:
  void read_type(std::string_view header);
  void read_shape(std::string_view header);

  std::string file_;
  std::size_t data_start_ = 0;
  char kind_ = 0;  ///< NumPy's: b, i, u or f.
  std::size_t item_bytes_ = 0;
  bool swapped_ = false;
  ArrayShape shape_;
  std::vector<std::size_t> strides_;  ///< In bytes.
};

/// A file of f64, int32 or, for every other type, f32. Several matrices make a leading axis.
std::string npy_of(const std::vector<Matrix>& matrices, bool always_leading = false);

}  // namespace mmagen
