#include "harness/verify/tile.hpp"

#include <cmath>

#include "catalog/features.hpp"
#include "harness/data/random.hpp"
#include "harness/verify/instruction.hpp"
#include "kernels/headers/tile/checks.hpp"
#include "sim/simulator.hpp"
#include "support/arithmetic.hpp"

namespace mmagen {
namespace {

using kernels::Reduction;
using kernels::TileCheck;
using Result = TileCheck::Result;

/// Padded, aligned, and full of a byte that no result has in every place.
Matrix padded(const TileCheck::Matrix& shape) {
  const int aligned = 128 / bits_of(shape.type);
  const int length = shape.order == Order::row ? shape.cols : shape.rows;
  Matrix matrix(shape.type, shape.rows, shape.cols, shape.order,
                round_up(length, aligned) + aligned);
  std::ranges::fill(matrix.bytes(), std::uint8_t{0x35});
  return matrix;
}

/// Small integers where sums must be exact; else numbers that need rounding, and some that overflow
/// a byte.
std::vector<double> values_for(const TileCheck& check, Random& random) {
  const Element type = check.input.type;
  std::vector<double> values = random.normal(256);
  for (double& value : values) {
    if (is_one_of(check.result, {Result::rows_reduced, Result::cols_reduced})) {
      value = static_cast<double>(random.between(-300, 300) % (bits_of(type) > 16 ? 300 : 8));
    } else {
      const double limit = largest(type);
      value = std::clamp(value * (random.between(0, 1) == 0 ? 1 : 300),
                         is_signed(type) ? -limit : 0, limit);
    }
  }
  return values;
}

double reduced(const Matrix& input, const TileCheck& check, int row, int col) {
  const bool by_rows = check.result == Result::rows_reduced;
  double total = by_rows ? input.at(row, 0) : input.at(0, col);
  for (int i = 1; i < (by_rows ? input.cols() : input.rows()); ++i) {
    const double value = by_rows ? input.at(row, i) : input.at(i, col);
    if (check.reduction == Reduction::sum) total += value;
    if (check.reduction == Reduction::maximum) total = std::max(total, value);
    if (check.reduction == Reduction::minimum) total = std::min(total, value);
  }
  return total;
}

double expected_at(const Matrix& input, const TileCheck& check, int i, int j) {
  switch (check.result) {
    case Result::same: return input.at(i, j);
    case Result::transposed: return input.at(j, i);
    case Result::filled: return TileCheck::fill_value;
    default: return reduced(input, check, i, j);
  }
}

Matrix expected_of(const Matrix& input, const TileCheck& check) {
  Matrix expected = padded(check.output);
  const double limit = bits_of(expected.type()) == 8 ? largest(expected.type()) : HUGE_VAL;
  for (int row = 0; row < check.output.rows; ++row) {
    for (int col = 0; col < check.output.cols; ++col) {
      const double value = expected_at(input, check, row, col);
      if (!check.bounds || (row < check.bounds->row && col < check.bounds->col)) {
        expected.set(row, col,
                     is_integer(expected.type()) ? value : std::clamp(value, -limit, limit));
      } else if (check.zeroes_the_rest) {
        expected.set_code(row, col, 0);
      }
    }
  }
  return expected;
}

void compare(const Matrix& output, const Matrix& expected) {
  Matrix rest = output;
  for (std::int64_t row = 0; row < output.rows(); ++row) {
    for (std::int64_t col = 0; col < output.cols(); ++col) {
      if (output.at(row, col) != expected.at(row, col)) {
        fail(Exit::wrong_result, "element [{}][{}] is {}, but should be {}", row, col,
             output.at(row, col), expected.at(row, col));
      }
      rest.set_code(row, col, expected.code(row, col));
    }
  }
  if (!std::ranges::equal(rest.bytes(), expected.bytes()))
    fail(Exit::wrong_result, "it wrote between the matrix's lines");
}

/// The count so far; 0 on a device that does not count them.
std::int64_t bank_conflicts(const Device& device, const Target& target) {
  const auto* simulator = dynamic_cast<const sim::Simulator*>(&device);
  std::int64_t conflicts = 0;
  if (simulator == nullptr) return conflicts;
  // Where scattered lanes share a phase, no swizzle may suit both a fragment's stores and the loads
  // of the copy out of its tile.
  const bool is_scattered = load_banks(target).wide_phase != Banks().wide_phase;
  for (const auto& [calls, use] : simulator->bank_uses()) {
    if (!is_scattered || !calls.ends_with("store > load_shared_vector")) conflicts += use.conflicts;
  }
  return conflicts;
}

void run_check(const TileCheck& check, const ir::Function& kernel, const Target& target,
               Device& device, Random& random) {
  Matrix input = padded(check.input);
  random.fill(input, values_for(check, random));
  Matrix output = padded(check.output);
  const Buffer source(device, input.bytes());
  const Buffer destination(device, output.bytes());
  const std::int64_t before = bank_conflicts(device, target);
  device.launch(kernel, 1,
                {source.argument(), input.stride(), destination.argument(), output.stride()});
  device.download(output.bytes(), destination.address());
  compare(output, expected_of(input, check));
  // A chunk that crosses a bound is moved an element at a time.
  if (const std::int64_t conflicts = bank_conflicts(device, target) - before;
      check.swizzled && !check.bounds && conflicts != 0)
    fail(Exit::wrong_result, "it meets {} bank conflicts", conflicts);
}

}  // namespace

std::string verify_fragments(const Resolution& resolution, const ir::Module& module,
                             Device& device) {
  std::string product = verify_instruction(resolution, module, device);
  if (resolution.tile() == nullptr) return product;
  const kernels::TileApi api(*resolution.tile());
  const std::vector<TileCheck> checks = kernels::tile_checks(module.name, api);
  Random random(1);
  for (std::size_t i = 0; i < checks.size(); ++i) {
    try {
      run_check(checks[i], *module.kernels.at(i + 1), resolution.target(), device, random);
    } catch (const Error& error) {
      fail(error.status(), "{}: {}", checks[i].subject, error.what());
    }
  }
  std::string report = formatted("{}; {} operations right", product, checks.size());
  if (!api.tiles.empty() && dynamic_cast<const sim::Simulator*>(&device) != nullptr)
    report += ", the swizzled ones without a bank conflict";
  for (const auto& [role, matrix] : api.plan.tiles) {
    if (matrix.tile.bytes() > kernels::largest_checked_tile)
      report += formatted("; {}_tile is too large to check", role);
  }
  return report;
}

}  // namespace mmagen
