#include "harness/run_groups.hpp"

#include "support/error.hpp"

namespace mmagen {
namespace {

using Indices = std::vector<std::int32_t>;

Indices integers_in(const UserArray& array) {
  Matrix numbers(Element::f64, 1, array.shape().front());
  array.copy_to(numbers);
  Indices all;
  for (std::int64_t i = 0; i < numbers.cols(); ++i) {
    const double number = numbers.at(0, i);
    if (decode(Element::s32, encode(Element::s32, number)) != number)
      fail(Exit::refused, "{}: [{}] is {}, which is no int32", array.name(), i, number);
    all.push_back(static_cast<std::int32_t>(number));
  }
  return all;
}

Indices read_sizes(const UserArray& array, Grouping kind, const GemmShape& shape) {
  const auto [axis, most] = kind == Grouping::k ? std::pair{'K', shape.k} : std::pair{'M', shape.m};
  Indices sizes = integers_in(array);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] < 0 || sizes[i] > most) {
      fail(Exit::refused, "{}: [{}] is {}, but must be from 0 to {}, which is {}", array.name(), i,
           sizes[i], axis, most);
    }
    if (kind == Grouping::masked || i == 0 || sizes[i] >= sizes[i - 1]) continue;
    fail(Exit::refused,
         "{}: [{}] is {}, below the {} before it; it takes the running sum of the groups' sizes",
         array.name(), i, sizes[i], sizes[i - 1]);
  }
  return sizes;
}

/// Only the first `used` matter. `cause` says, for a message, where the `count` of rows comes from.
RowIndices read_rows(const UserArray& array, Role matrix, std::int64_t m, std::int64_t used,
                     std::int64_t count, std::string_view cause = "") {
  array.require_shape({m}, "M");
  RowIndices indices{integers_in(array), count};
  std::map<std::int64_t, std::int64_t> first_uses;
  for (std::int64_t i = 0; i < used; ++i) {
    const std::int32_t row = indices.rows[static_cast<std::size_t>(i)];
    if (!indices.of(i)) {
      fail(Exit::refused, "{}: [{}] is {}, but {} has {} rows{}", array.name(), i, row,
           matrix == Role::a ? 'A' : 'D', count, cause);
    }
    if (matrix == Role::a || first_uses.emplace(row, i).second) continue;
    fail(Exit::refused, "{}: [{}] is {}, as [{}] is; scattering never adds", array.name(), i, row,
         first_uses.at(row));
  }
  return indices;
}

}  // namespace

std::int64_t length_of_list(const UserArray& array, std::int64_t most) {
  if (array.shape().size() == 1 && array.shape().front() <= most) return array.shape().front();
  fail(Exit::refused, "{}: its shape is {}, but it must have one axis, of up to {}", array.name(),
       excerpt(shape_text(array.shape())), most);
}

Routing read_routing(const GemmOptions& options, const RunInputs& inputs, const GemmShape& shape,
                     std::int64_t a_row_count) {
  if (!inputs.group_sizes) return {};
  Routing routing{options.grouping, read_sizes(*inputs.group_sizes, options.grouping, shape)};
  const std::int64_t used = routing.sizes.back();
  if (inputs.a_rows && a_row_count == 0 && shape.m != 0)
    fail(Exit::refused, "{}: it has no rows for --a-rows to name",
         inputs.arrays.at(Role::a).name());
  if (inputs.a_rows) routing.a = read_rows(*inputs.a_rows, Role::a, shape.m, used, a_row_count);
  if (inputs.d_rows) {
    routing.d =
        read_rows(*inputs.d_rows, Role::d, shape.m, used, inputs.d_row_count.value_or(shape.m),
                  inputs.d_row_count ? ", by --d-row-count"
                                     : ", which is M; --d-row-count sets another height");
  }
  return routing;
}

}  // namespace mmagen
