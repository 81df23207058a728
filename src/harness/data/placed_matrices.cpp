#include "harness/data/placed_matrices.hpp"

#include "harness/data/gemm_data.hpp"
#include "harness/data/stored_orders.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

/// A multiple of any alignment that a spec can promise, and a whole number of 6-bit elements.
constexpr std::size_t guard_bytes = std::size_t{3} * 4096;

std::int64_t length_of(const Matrix& matrix) {
  return matrix.order() == Order::row ? matrix.cols() : matrix.rows();
}

/// Calls `visit(first, count)` for the bytes after each line that hold no part of an element.
template <class Visit>
void for_each_gap(const Matrix& matrix, const Visit& visit) {
  const std::int64_t bits = bits_of(matrix.type());
  const std::int64_t lines = matrix.order() == Order::row ? matrix.rows() : matrix.cols();
  for (std::int64_t line = 0; line < lines; ++line) {
    const std::int64_t first = ceil_div((line * matrix.stride() + length_of(matrix)) * bits, 8);
    const std::int64_t end = (line + 1) * matrix.stride() * bits / 8;
    if (end > first) visit(static_cast<std::size_t>(first), static_cast<std::size_t>(end - first));
  }
}

void require_poison(std::span<const std::uint8_t> bytes, std::string_view where) {
  if (std::ranges::count(bytes, GemmData::poison) != std::ssize(bytes))
    fail(Exit::wrong_result, "the kernel wrote {}", where);
}

std::vector<Matrix> laid_out(std::vector<Matrix> scales, bool is_swizzled) {
  for (Matrix& each : scales) {
    if (is_swizzled) each = swizzled(each, GemmData::poison);
  }
  return scales;
}

}  // namespace

PlacedMatrices::PlacedMatrices(Device& device, const std::vector<Matrix>& matrices, int offset,
                               std::int64_t stride)
    : device_(device),
      pitch_(stride != 0 ? static_cast<std::size_t>(stride)
                         : round_up(matrices.front().bytes().size(), guard_bytes) + guard_bytes),
      buffer_(device, matrices.size() * pitch_ + 2 * guard_bytes),
      first_(buffer_.address() + guard_bytes +
             static_cast<std::size_t>(offset * ceil_div(bits_of(matrices.front().type()), 8))),
      ld_(matrices.front().stride() == length_of(matrices.front()) ? 0 : matrices.front().stride()),
      stride_(matrices.size() == 1
                  ? 0
                  : static_cast<std::int64_t>(pitch_) * 8 / bits_of(matrices.front().type())) {
  const auto guard = [&](DeviceAddress address, std::size_t bytes) {
    device.upload(address, std::vector(bytes, GemmData::poison));
    device.forbid(address, bytes);
  };
  guard(first_ - guard_bytes, guard_bytes);
  for (DeviceAddress address = first_; const Matrix& matrix : matrices) {
    if (!matrix.bytes().empty()) device.upload(address, matrix.bytes());
    for_each_gap(matrix, [&](std::size_t first, std::size_t count) {
      device.forbid(address + first, count);
    });
    guard(address + matrix.bytes().size(), pitch_ - matrix.bytes().size());
    address += pitch_;
  }
}

void PlacedMatrices::download(std::vector<Matrix>& matrices) const {
  const auto check_guard = [&](DeviceAddress address, std::size_t count) {
    std::vector<std::uint8_t> bytes(count);
    device_.download(bytes, address);
    require_poison(bytes, "outside D");
  };
  check_guard(first_ - guard_bytes, guard_bytes);
  for (DeviceAddress address = first_; Matrix& matrix : matrices) {
    if (!matrix.bytes().empty()) device_.download(matrix.bytes(), address);
    for_each_gap(matrix, [&](std::size_t first, std::size_t count) {
      require_poison(matrix.bytes().subspan(first, count), "between the rows of D");
    });
    check_guard(address + matrix.bytes().size(), pitch_ - matrix.bytes().size());
    address += pitch_;
  }
}

PlacedScales::PlacedScales(Device& device, const std::vector<Matrix>& scales, ScaleLayout layout,
                           int offset)
    : is_swizzled_(layout != ScaleLayout::linear),
      stored_(laid_out(scales, is_swizzled_)),
      placed_(device, stored_, offset) {}

void PlacedScales::pass(LauncherArguments& arguments, const std::string& name) const {
  arguments[name] = placed_.address();
  arguments["stride_" + name] = placed_.stride();
  arguments[(stored_.front().order() == Order::row ? "ld_" : "step_") + name] =
      stored_.front().stride();
}

void PlacedScales::download(std::vector<Matrix>& scales) const {
  if (!is_swizzled_) return placed_.download(scales);
  std::vector<Matrix> found = stored_;
  placed_.download(found);
  for (auto stored = found.begin(); Matrix& each : scales) {
    for (std::int64_t row = 0; row < each.rows(); ++row) {
      for (std::int64_t block = 0; block < each.cols(); ++block)
        each.set_code(row, block, stored->code(0, swizzled_index(row, block, each.cols())));
    }
    ++stored;
  }
}

}  // namespace mmagen
