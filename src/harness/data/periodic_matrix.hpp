#pragma once

#include "harness/data/arena.hpp"
#include "harness/data/random.hpp"

namespace mmagen {

/// Copies of something on a device, one after the other.
class Copies {
 public:
  Copies(Arena& arena, std::size_t bytes, std::size_t count);

  [[nodiscard]] DeviceAddress address(std::size_t copy = 0) const {
    return memory_.address() + copy % count_ * pitch_;
  }
  [[nodiscard]] std::int64_t argument(std::size_t copy = 0) const {
    return static_cast<std::int64_t>(address(copy));
  }
  [[nodiscard]] std::size_t pitch() const { return pitch_; }
  /// Repeats the first bytes to the end of the first copy, and that copy in all the others.
  void spread(std::size_t filled) const;

 private:
  Arena& arena_;
  std::size_t pitch_;
  std::size_t count_;
  Buffer memory_;
};

std::size_t bytes_of(Element type, std::int64_t elements);

/// Batches of matrices that are made on the device from a short run of values that repeats, so
/// that the host can tell any element without holding the matrix.
class PeriodicMatrix : public Copies {
 public:
  /// Element i in memory is element i of the period, modulo its length.
  PeriodicMatrix(Arena& arena, const MatrixLayout& layout, int batches, std::size_t copies,
                 Matrix period);

  [[nodiscard]] const MatrixLayout& layout() const { return layout_; }
  [[nodiscard]] double element(std::int64_t index) const {
    return period_.at(0, index % period_.cols());
  }
  [[nodiscard]] double at(std::int64_t batch, std::int64_t row, std::int64_t col) const {
    return element(layout_.index(batch, row, col));
  }

 private:
  MatrixLayout layout_;
  Matrix period_;
};

/// One row of draws from `values`.
Matrix period_of(Element type, const std::vector<double>& values, Random& random);

}  // namespace mmagen
