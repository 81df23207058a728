#include "harness/data/user_array.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "support/error.hpp"

namespace mmagen {
namespace {

/// Puts the array's name before a refusal.
template <class Read>
auto read_as(const std::string& name, const std::string& path, const Read& read) {
  try {
    return read(path);
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", name, error.what());
  }
}

/// An inexact result gets an odd last bit, so that a second, coarser rounding finds no false tie.
double rounded_to_odd(long double value) {
  const auto nearest = static_cast<double>(value);
  if (nearest == value || std::isnan(value) || std::bit_cast<std::uint64_t>(nearest) % 2 == 1)
    return nearest;
  return std::nextafter(nearest, value > nearest ? HUGE_VAL : -HUGE_VAL);
}

/// With only the digits that a double needs, if one holds it.
std::string shortest(long double value) {
  const auto near = static_cast<double>(value);
  return near == value ? formatted("{}", near) : formatted("{:.21}", value);
}

}  // namespace

/// Which values a type takes.
class UserArray::Range {
 public:
  explicit Range(Element type)
      : type_(type),
        whole_(is_integer(type)),
        signed_(is_signed(type)),
        has_nan_(std::isnan(decode(type, encode(type, std::nan(""))))),
        highest_(largest(type)),
        lowest_(signed_ ? -highest_ - 1 : 0) {}

  [[nodiscard]] Element type() const { return type_; }
  [[nodiscard]] bool takes(long double value) const {
    if (std::isnan(value)) return has_nan_;
    if (whole_) return value >= lowest_ && value <= highest_ && value == std::floor(value);
    return signed_ || value >= 0;
  }
  [[nodiscard]] std::string rule() const {
    if (whole_) return formatted("{} holds the integers from {} to {}", type_, lowest_, highest_);
    return formatted("{} has no {}", type_, signed_ ? "NaN" : "negative numbers");
  }
  /// Whether more than rounding made `code` of `value`.
  [[nodiscard]] bool overflowed(long double value, std::uint64_t code) const {
    if (std::isnan(value) || std::abs(value) <= highest_) return false;
    const double result = decode(type_, code);
    return result != value &&
           (!std::isfinite(result) || std::abs(value - result) > highest_ * unit_roundoff(type_));
  }

 private:
  Element type_;
  bool whole_;
  bool signed_;
  bool has_nan_;
  double highest_;
  double lowest_;  ///< Of an integer type.
};

UserArray::UserArray(std::string_view flag, const std::string& path, Warn warn)
    : name_(formatted("{} {}", flag, path)), path_(path), warn_(std::move(warn)) {
  const std::optional<NpyHeader> header = read_as(name_, path_, peek_at_npy);
  if (!header) array_ = read_as(name_, path_, read_npy);
  shape_ = header ? header->shape : present(array_).shape();
}

UserArray::UserArray(std::string_view flag, double number, Warn warn)
    : name_(flag), number_(number), warn_(std::move(warn)) {}

const NpyArray& UserArray::array() const {
  if (!array_) array_ = read_as(name_, path_, read_npy);
  if (present(array_).shape() != shape_)
    fail(Exit::refused, "{}: it changed while mmagen ran", name_);
  return present(array_);
}

void UserArray::require_shape(const ArrayShape& wanted, std::string_view axes) const {
  if (shape() == wanted) return;
  ArrayShape swapped = wanted;
  if (swapped.size() >= 2) std::ranges::reverse(std::span(swapped).last(2));
  const bool transposed = shape() == swapped;
  fail(Exit::refused, "{}: its shape is {}, but must be {}, which is {}{}", name_,
       excerpt(shape_text(shape())), shape_text(wanted), axes, transposed ? "; transpose it" : "");
}

std::int64_t UserArray::size() const {
  if (contains(shape_, 0)) return 0;
  return std::accumulate(shape_.begin(), shape_.end(), std::int64_t{1}, std::multiplies());
}

std::uint64_t UserArray::code_at(std::span<const std::int64_t> index, const Range& range) const {
  const Element type = range.type();
  const long double value = number_ ? *number_ : array().at(index);
  const auto element = [&] {
    return formatted("{}: {} is {}", name_,
                     index.empty() ? "it" : formatted("[{}]", join(texts(index), ", ")),
                     shortest(value));
  };
  if (!range.takes(value)) fail(Exit::refused, "{}, but {}", element(), range.rule());
  const std::uint64_t code =
      encode(type, type == Element::f64 ? static_cast<double>(value) : rounded_to_odd(value));
  if (!warned_ && range.overflowed(value, code)) {
    warn_(formatted("{}, which is past the range of {} and becomes {}", element(), type,
                    decode(type, code)));
    warned_ = true;
  }
  return code;
}

void UserArray::copy_to(Matrix& matrix, std::int64_t leading) const {
  const Range range(matrix.type());
  if (!number_) std::ignore = array();  // A faulty file is refused even if nothing of it is needed.
  for (std::int64_t row = 0; row < matrix.rows(); ++row) {
    for (std::int64_t col = 0; col < matrix.cols(); ++col) {
      const std::array place{leading, row, shape().size() == 1 ? row + col : col};
      matrix.set_code(row, col, code_at(std::span(place).last(shape().size()), range));
    }
  }
}

void UserArray::copy_part_to(Matrix& vector, std::int64_t part, std::int64_t parts) const {
  const Range range(vector.type());
  const std::int64_t length = size() / parts;
  ArrayShape index(shape_.size());
  for (std::int64_t i = 0; i < vector.rows() * vector.cols(); ++i) {
    std::int64_t rest = part * length + i % length;
    for (std::size_t axis = index.size(); axis-- > 0; rest /= shape_[axis])
      index[axis] = rest % shape_[axis];
    vector.set_code(i / vector.cols(), i % vector.cols(), code_at(index, range));
  }
}

}  // namespace mmagen
