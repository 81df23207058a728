#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "numeric/element.hpp"

namespace mmagen {

/// Which index varies slowest in memory: the elements of a `row` matrix's row are contiguous.
enum class Order : std::uint8_t { row, col };
constexpr auto spellings(Order /*tag*/) { return names("row", "col"); }

/// A matrix as it lies in a device's memory. Elements under a byte fill its low bits first.
class Matrix {
 public:
  /// `stride` counts elements; 0 means packed.
  Matrix(Element type, std::int64_t rows, std::int64_t cols, Order order = Order::row,
         std::int64_t stride = 0);

  [[nodiscard]] Element type() const { return type_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t cols() const { return cols_; }
  [[nodiscard]] std::int64_t stride() const { return stride_; }
  [[nodiscard]] Order order() const { return order_; }
  [[nodiscard]] std::span<std::uint8_t> bytes() { return bytes_; }
  [[nodiscard]] std::span<const std::uint8_t> bytes() const { return bytes_; }

  [[nodiscard]] std::uint64_t code(std::int64_t row, std::int64_t col) const;
  void set_code(std::int64_t row, std::int64_t col, std::uint64_t code);
  [[nodiscard]] double at(std::int64_t row, std::int64_t col) const;
  void set(std::int64_t row, std::int64_t col, double value) {
    set_code(row, col, encode(type_, value));
  }

 private:
  [[nodiscard]] std::size_t first_bit(std::int64_t row, std::int64_t col) const;

  Element type_;
  std::size_t bits_;
  std::int64_t rows_;
  std::int64_t cols_;
  Order order_;
  std::int64_t stride_;
  std::span<const float> values_;  ///< Of every code, for types narrow enough to tabulate.
  std::vector<std::uint8_t> bytes_;
};

}  // namespace mmagen
