#include "gpu/peers/lt_scales.hpp"

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

using Index = std::int64_t;
using enum ScaleMode;

constexpr int side = 128;
constexpr int mx_block = 32;

/// As hipBLASLt takes them: contiguous along K, with no swizzle.
Matrix laid_out_as_mx(const InputScales& scales, Index lines, Index k) {
  Matrix matrix(Element::ue8m0, lines, ceil_div(k, mx_block));
  for (Index line = 0; line < lines; ++line) {
    for (Index block = 0; block < matrix.cols(); ++block)
      matrix.set(line, block, scales.at(line, block * mx_block));
  }
  return matrix;
}

/// Scales of single rows or columns are contiguous along M or N. Scales of 128 x 128 blocks are
/// contiguous along K, which is padded to a multiple of four.
Matrix laid_out(const InputScales& scales, ScaleMode mode, Index lines, Index k) {
  if (mode == vector_32) return laid_out_as_mx(scales, lines, k);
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

bool is_mx(const InputScales& scales) {
  return scales.k == mx_block && scales.format == Element::ue8m0;
}

std::optional<std::array<ScaleMode, 2>> coarsest_modes(const GemmProblem& problem) {
  if (!problem.scales || problem.batches != 1) return std::nullopt;
  const auto& [a, b] = *problem.scales;
  if (is_mx(a) && is_mx(b)) return {{vector_32, vector_32}};
  if (!is_fp8(problem.a.type) || !is_fp8(problem.b.type)) return std::nullopt;
  if (a.k == 0 && b.k == 0) {
    const ScaleMode both = a.lines == 0 && b.lines == 0 ? scalar : outer_vector;
    return {{both, both}};
  }
  if (a.k % side != 0 || b.k % side != 0) return std::nullopt;
  // Only one input may have square blocks.
  if (b.lines % side == 0) return {{vector_128, block_128}};
  return {{a.lines % side == 0 ? block_128 : vector_128, vector_128}};
}

}  // namespace

std::optional<std::array<ScaleMode, 2>> scale_modes_for(const GemmProblem& problem,
                                                        const std::vector<ScaleMode>& available) {
  const auto modes = coarsest_modes(problem);
  const auto is_available = [&](ScaleMode mode) { return contains(available, mode); };
  return modes && std::ranges::all_of(*modes, is_available) ? modes : std::nullopt;
}

LtScales::LtScales(Device& device, const GemmProblem& problem, Role input, ScaleMode mode)
    : mode_(mode) {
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
