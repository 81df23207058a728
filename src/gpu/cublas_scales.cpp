#include "gpu/cublas_scales.hpp"

#include "gpu/vendor_library.hpp"
#include "support/arithmetic.hpp"

namespace mmagen {
namespace {

using Index = std::int64_t;
using enum ScaleMode;

constexpr int side = 128;

/// Scales of single rows or columns are contiguous along M or N. Scales of 128 x 128 blocks are
/// contiguous along K, which is padded to a multiple of four.
Matrix laid_out(const InputScales& scales, ScaleMode mode, Index lines, Index k) {
  const Index blocks = is_one_of(mode, {vector_128, block_128}) ? ceil_div(k, side) : 1;
  const Index lines_each = mode == block_128 ? side : 1;
  const Index rows = mode == scalar ? 1 : ceil_div(lines, lines_each);
  Matrix matrix = mode == block_128
                      ? Matrix(Element::f32, rows, blocks, Order::row, round_up(blocks, 4))
                      : Matrix(Element::f32, rows, blocks, Order::col);
  for (Index row = 0; row < rows; ++row) {
    for (Index block = 0; block < blocks; ++block)
      matrix.set(row, block, scales.at(row * lines_each, block * side));
  }
  return matrix;
}

}  // namespace

std::optional<std::array<ScaleMode, 2>> cublas_scale_modes(const GemmProblem& problem) {
  if (!problem.scales || problem.batches != 1) return std::nullopt;
  if (!vendor::is_fp8(problem.a.type) || !vendor::is_fp8(problem.b.type)) return std::nullopt;
  const auto& [a, b] = *problem.scales;
  if (a.k == 0 && b.k == 0) {
    const ScaleMode both = a.lines == 0 && b.lines == 0 ? scalar : outer_vector;
    return {{both, both}};
  }
  if (a.k % side != 0 || b.k % side != 0) return std::nullopt;
  // Only one input may have square blocks.
  if (b.lines % side == 0) return {{vector_128, block_128}};
  return {{a.lines % side == 0 ? block_128 : vector_128, vector_128}};
}

CublasScales::CublasScales(Device& device, const GemmProblem& problem, Role input)
    : mode_(present(cublas_scale_modes(problem)).at(input == Role::a ? 0 : 1)) {
  constexpr std::size_t alignment = 256;
  const auto& [of_a, of_b] = present(problem.scales);
  const Matrix one = input == Role::a ? laid_out(of_a, mode_, problem.a.rows, problem.a.cols)
                                      : laid_out(of_b, mode_, problem.b.cols, problem.b.rows);
  pitch_ = round_up(one.bytes().size(), alignment);
  std::vector<std::uint8_t> all(pitch_ * problem.copies);
  for (std::size_t copy = 0; copy < problem.copies; ++copy)
    std::ranges::copy(one.bytes(), &all[copy * pitch_]);
  memory_ = std::make_shared<Buffer>(device, all);
}

}  // namespace mmagen
