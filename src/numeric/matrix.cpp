#include "numeric/matrix.hpp"

#include "numeric/codec.hpp"
#include "support/arithmetic.hpp"

namespace mmagen {

Matrix::Matrix(Element type, std::int64_t rows, std::int64_t cols, Order order, std::int64_t stride)
    : type_(type),
      bits_(static_cast<std::size_t>(bits_of(type))),
      rows_(rows),
      cols_(cols),
      order_(order),
      stride_(stride),
      values_(Codec::of(type).values()) {
  const bool by_rows = order == Order::row;
  if (stride == 0) stride_ = by_rows ? cols : rows;
  bytes_.resize(ceil_div(by_rows ? first_bit(rows, 0) : first_bit(0, cols), 8));
}

std::size_t Matrix::first_bit(std::int64_t row, std::int64_t col) const {
  const std::int64_t index = order_ == Order::row ? row * stride_ + col : col * stride_ + row;
  return static_cast<std::size_t>(index) * bits_;
}

std::uint64_t Matrix::code(std::int64_t row, std::int64_t col) const {
  const std::size_t bit = first_bit(row, col);
  std::uint64_t word = 0;
  for (std::size_t i = 0; 8 * i < bit % 8 + bits_; ++i) {
    word |= std::uint64_t{bytes_[bit / 8 + i]} << (8 * i);
  }
  return (word >> (bit % 8)) & (~std::uint64_t{0} >> (64 - bits_));
}

void Matrix::set_code(std::int64_t row, std::int64_t col, std::uint64_t code) {
  const std::size_t bit = first_bit(row, col);
  const std::uint64_t mask = (~std::uint64_t{0} >> (64 - bits_)) << (bit % 8);
  const std::uint64_t word = (code << (bit % 8)) & mask;
  for (std::size_t i = 0; 8 * i < bit % 8 + bits_; ++i) {
    std::uint8_t& byte = bytes_[bit / 8 + i];
    byte = static_cast<std::uint8_t>((byte & ~(mask >> (8 * i))) | (word >> (8 * i)));
  }
}

double Matrix::at(std::int64_t row, std::int64_t col) const {
  return values_.empty() ? decode(type_, code(row, col)) : values_[code(row, col)];
}

}  // namespace mmagen
