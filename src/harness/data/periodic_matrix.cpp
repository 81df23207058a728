#include "harness/data/periodic_matrix.hpp"

#include "support/arithmetic.hpp"

namespace mmagen {
namespace {

constexpr std::size_t widest_promise = 4096;

/// Repeats the first `filled` bytes up to `total`, doubling them each time.
void repeat(Arena& arena, DeviceAddress address, std::size_t filled, std::size_t total) {
  for (; filled < total; filled *= 2)
    arena.copy(address + filled, address, std::min(filled, total - filled));
}

}  // namespace

Copies::Copies(Arena& arena, std::size_t bytes, std::size_t count)
    : arena_(arena),
      pitch_(round_up(bytes, widest_promise)),
      count_(count),
      memory_(arena.device(), pitch_ * count) {}

void Copies::spread(std::size_t filled) const {
  repeat(arena_, address(), filled, pitch_);
  repeat(arena_, address(), pitch_, pitch_ * count_);
}

std::size_t bytes_of(Element type, std::int64_t elements) {
  return static_cast<std::size_t>(ceil_div(elements * bits_of(type), 8));
}

PeriodicMatrix::PeriodicMatrix(Arena& arena, const MatrixLayout& layout, int batches,
                               std::size_t copies, Matrix period)
    : Copies(arena, bytes_of(layout.type, layout.stride() * batches), copies),
      layout_(layout),
      period_(std::move(period)) {
  const std::span<const std::uint8_t> bytes = period_.bytes();
  arena.device().upload(address(), bytes.first(std::min(bytes.size(), pitch())));
  spread(bytes.size());
}

Matrix period_of(Element type, const std::vector<double>& values, Random& random) {
  // 8 elements of any type are whole bytes, and the prime makes nearby rows differ.
  constexpr std::int64_t elements = std::int64_t{8} * 8191;
  Matrix period(type, 1, elements);
  random.fill(period, values);
  return period;
}

}  // namespace mmagen
