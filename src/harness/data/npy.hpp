// NumPy's .npy files, of format versions 1 to 3.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "numeric/matrix.hpp"

namespace mmagen {

using ArrayShape = std::vector<std::int64_t>;
/// As Python prints it: (16, 8).
std::string shape_text(const ArrayShape& shape);

constexpr std::size_t max_npy_bytes = std::size_t{8} << 30;

/// What a file says of its array.
struct NpyHeader {
  /// From the file or its start. Refuses any but an array of booleans, integers or real floats, and
  /// says what it is.
  explicit NpyHeader(std::string_view file);

  char kind = 0;  ///< NumPy's: b, i, u or f.
  std::size_t item_bytes = 0;
  bool swapped = false;
  ArrayShape shape;
  std::vector<std::size_t> strides;  ///< In bytes.
  std::size_t data_start = 0;
  std::size_t data_bytes = 0;

 private:
  void read_type(std::string_view header);
  void read_shape(std::string_view header);
};

/// An array in C or Fortran order, and in either byte order.
class NpyArray {
 public:
  explicit NpyArray(std::string file);

  [[nodiscard]] const ArrayShape& shape() const { return header_.shape; }
  /// Exact. `index` has a number for each axis.
  [[nodiscard]] long double at(std::span<const std::int64_t> index) const;

 private:
  std::string file_;
  NpyHeader header_;
};

/// Reads no further than a header that it refuses.
NpyArray read_npy(const std::string& path);
/// Empty for a pipe, which cannot be read twice, and wherever `read_npy` would end at once.
std::optional<NpyHeader> peek_at_npy(const std::string& path);

/// A file of f64, int32 or, for every other type, f32. Several matrices make a leading axis.
std::string npy_of(const std::vector<Matrix>& matrices, bool always_leading = false);

}  // namespace mmagen
