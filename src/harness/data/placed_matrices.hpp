#pragma once

#include "numeric/matrix.hpp"
#include "runtime/interpreter.hpp"
#include "spec/scaling.hpp"

namespace mmagen {

/// A batch of matrices on a device, with poison around and between them that no kernel may touch.
class PlacedMatrices {
 public:
  /// They start `offset` elements, or bytes, past an aligned address. Matrices of bytes may be
  /// given the `stride` of wider ones of their shape.
  PlacedMatrices(Device& device, const std::vector<Matrix>& matrices, int offset,
                 std::int64_t stride = 0);

  [[nodiscard]] std::int64_t address() const { return static_cast<std::int64_t>(first_); }
  /// In elements, as a launcher takes them: 0 for a packed matrix, and for a batch of one.
  [[nodiscard]] std::int64_t ld() const { return ld_; }
  [[nodiscard]] std::int64_t stride() const { return stride_; }

  /// Fails if anything but the matrices has changed.
  void download(std::vector<Matrix>& matrices) const;

 private:
  Device& device_;
  std::size_t pitch_;  ///< From one matrix to the next, in bytes.
  Buffer buffer_;
  DeviceAddress first_;
  std::int64_t ld_;
  std::int64_t stride_;
};

/// Scales that a kernel writes, each rows x blocks in either order, in the layout that it has for
/// them.
class PlacedScales {
 public:
  PlacedScales(Device& device, const std::vector<Matrix>& scales, ScaleLayout layout, int offset);

  /// Sets the launcher's field `name` and its strides.
  void pass(LauncherArguments& arguments, const std::string& name) const;
  void download(std::vector<Matrix>& scales) const;

 private:
  bool is_swizzled_;
  std::vector<Matrix> stored_;
  PlacedMatrices placed_;
};

}  // namespace mmagen
