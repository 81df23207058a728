#include "harness/data/random.hpp"

#include <algorithm>

#include "support/arithmetic.hpp"
#include "support/system/parallel.hpp"

namespace mmagen {

std::vector<double> Random::normal(std::size_t count) {
  // The sum of twelve uniform numbers, because std::normal_distribution differs between libraries.
  constexpr std::int64_t half = 1 << 20;
  std::vector<double> values(count);
  for (double& value : values) {
    for (int i = 0; i < 12; ++i) value += static_cast<double>(between(-half, half)) / (2 * half);
  }
  return values;
}

void Random::fill(Matrix& matrix, const std::vector<double>& values) {
  std::vector<std::uint64_t> codes(values.size());
  std::ranges::transform(values, codes.begin(),
                         [&](double value) { return encode(matrix.type(), value); });
  const bool by_rows = matrix.order() == Order::row;
  const std::int64_t lines = by_rows ? matrix.rows() : matrix.cols();
  const std::int64_t length = by_rows ? matrix.cols() : matrix.rows();
  constexpr std::int64_t lines_per_task = 256;  // A multiple of 8, so no two tasks share a byte.
  const std::uint64_t seed = engine_();
  parallel_for(static_cast<std::size_t>(ceil_div(lines, lines_per_task)), [&](std::size_t task) {
    std::mt19937_64 engine(seed + task);
    const std::int64_t first = static_cast<std::int64_t>(task) * lines_per_task;
    for (std::int64_t line = first; line < std::min(lines, first + lines_per_task); ++line) {
      for (std::int64_t i = 0; i < length; ++i) {
        matrix.set_code(by_rows ? line : i, by_rows ? i : line, codes[engine() % codes.size()]);
      }
    }
  });
}

}  // namespace mmagen
