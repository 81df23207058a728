#include "harness/run_scales.hpp"

#include <cmath>

#include "support/error.hpp"

namespace mmagen {
namespace {

/// Of numbers for `count` groups or batches x `halves`, where either axis may be 1 or left out: the
/// size of the first.
std::int64_t parts_of_numbers(const UserArray& array, const GemmOptions& options, int count,
                              int halves) {
  const ArrayShape& shape = array.shape();
  const std::string_view axis = options.is_grouped() ? "groups" : "batches";
  if (shape == ArrayShape{2} && count == 2 && halves == 2) {
    fail(Exit::refused,
         "{}: its shape is (2,), which is ambiguous with 2 {} and 2 halves; make it (2, 1) for "
         "those, or (1, 2) for the halves",
         array.name(), axis);
  }
  std::int64_t parts = shape.empty() || count == 1 ? 1 : shape.front();
  if (shape.size() == 1 && parts != count) parts = 1;
  if (is_one_of<std::int64_t>(parts, {1, count}) &&
      is_one_of(array.size(), {parts, parts * halves}))
    return parts;
  std::vector<std::string> choices{"one number"};
  if (count > 1) choices.push_back(formatted("one for each of the {} {}", count, axis));
  if (halves > 1) choices.emplace_back("one for each half of B");
  if (count > 1 && halves > 1) choices.push_back(formatted("{} x halves", axis));
  fail(Exit::refused, "{}: its shape is {}, but must be {}", array.name(),
       excerpt(shape_text(shape)), listing(choices, "or"));
}

}  // namespace

std::string_view batch_axis(const GemmOptions& options) {
  return options.is_grouped() ? "groups" : "batch";
}

UserScales::UserScales(const UserArray& array, const Gemm& gemm, Role input, const GemmShape& shape,
                       int batches)
    : array_(array), batches_(gemm.options.steps(input) ? batches : 0) {
  const GemmInput& scaled = input == Role::a ? gemm.a : gemm.b;
  const Scaling& scaling = present(scaled.scaling);
  const bool steps = gemm.options.steps(input);
  if (scaled.pairs == Pairs::halves && scaling.rows == Scaling::whole &&
      !scaling.varies_along_k()) {
    parts_ = parts_of_numbers(array, gemm.options, steps ? batches : 1, 2);
    return;
  }
  const auto [rows, cols] = scale_sizes(scaled, shape);
  std::vector<ArrayShape> forms{{rows, cols}};
  if (rows == 1 || cols == 1) forms.push_back({rows * cols});
  if (rows * cols == 1) forms.emplace_back();
  const ArrayShape& given = array.shape();
  if (contains(forms, given)) return;
  if (steps && !given.empty() && is_one_of<std::int64_t>(given.front(), {1, batches}) &&
      contains(forms, ArrayShape(given.begin() + 1, given.end()))) {
    parts_ = given.front();
    return;
  }
  const std::string_view axes = input == Role::a ? "M blocks x K blocks" : "K blocks x N blocks";
  if (steps && given.size() == 3)
    array.require_shape({batches, rows, cols},
                        formatted("{} x {}", batch_axis(gemm.options), axes));
  array.require_shape({rows, cols}, steps ? formatted("[{} x] {}", batch_axis(gemm.options), axes)
                                          : std::string(axes));
}

void UserScales::copy_to(Matrix& matrix, std::int64_t batch) const {
  const std::int64_t part = parts_ == 1 ? 0 : batch;
  if (matrix.rows() == 1 || matrix.cols() == 1) return array_.copy_part_to(matrix, part, parts_);
  array_.copy_to(matrix, part);
}

void copy_global_scale(const UserArray& array, Role matrix, const Gemm& gemm, GemmData& data) {
  const bool is_for_groups = matrix == Role::b && gemm.options.is_grouped();
  const int count = is_for_groups ? data.batches : 1;
  Matrix halves(Element::f32, 1, matrix == Role::b ? parts_of(gemm.b) : 1);
  const std::int64_t parts =
      parts_of_numbers(array, gemm.options, count, static_cast<int>(halves.cols()));
  for (int group = 0; group < count; ++group) {
    array.copy_part_to(halves, group % parts, parts);
    for (std::int64_t half = 0; is_for_groups && half < halves.cols(); ++half)
      data.group_scales.set_code(group, half, halves.code(0, half));
  }
  const double first = halves.at(0, 0);
  if (matrix == Role::d && (!std::isfinite(first) || first <= 0))
    fail(Exit::refused, "{}: it is {} in f32, but must be positive and finite", array.name(),
         first);
  data.global_scales[matrix] = first;
  if (halves.cols() == 2) data.global_scale_of_up = halves.at(0, 1);
}

}  // namespace mmagen
