#include "numeric/sparsity.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using Bytes = std::vector<std::uint8_t>;

Matrix row_of(Element type, const std::vector<double>& values) {
  Matrix matrix(type, 1, std::ssize(values));
  for (std::size_t i = 0; i < values.size(); ++i)
    matrix.set(0, static_cast<std::int64_t>(i), values[i]);
  return matrix;
}

Bytes bytes_of(const Matrix& matrix) { return {matrix.bytes().begin(), matrix.bytes().end()}; }

TEST_CASE("elements under a byte fill its low bits first") {
  CHECK(bytes_of(row_of(Element::u4, {1, 2, 3, 4})) == Bytes{0x21, 0x43});
  CHECK(bytes_of(row_of(Element::e2m3, {0.125, -7.5, 0, 1})) == Bytes{0xc1, 0x0f, 0x20});
  CHECK(row_of(Element::e2m3, {0.125, -7.5, 0, 1}).at(0, 1) == -7.5);
}

TEST_CASE("compression keeps non-zeros, then the first zeros") {
  const Compressed result =
      compress(row_of(Element::s8, {0, 5, 0, 6, 0, 0, 7, 0, 0, 0, 0, 0}), Sparsity::two_of_four);
  CHECK(bytes_of(result.values) == Bytes{5, 6, 0, 7, 0, 0});
  CHECK(bytes_of(result.indices) == Bytes{1, 3, 0, 2, 0, 1});
  CHECK(bytes_of(compress(row_of(Element::u4, {0, 0, 0, 1, 0, 0, 2, 3}), Sparsity::four_of_eight)
                     .indices) == Bytes{1, 3});
}

TEST_CASE("a group with too many non-zeros is refused with its place") {
  const auto [status, message] = failure_of(
      [] { compress(row_of(Element::f16, {0, 0, 0, 0, 1, 1, 1, 0}), Sparsity::two_of_four); });
  CHECK(status == Exit::refused);
  CHECK(has(message, "columns 4 to 7"));
}

}  // namespace
}  // namespace mmagen::testing
