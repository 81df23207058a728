// A value for each row or column of an accumulator, held by every lane that holds a part of it.
#pragma once

#include "ir/builder.hpp"
#include "plan/tile/tile.hpp"

namespace mmagen::kernels {

enum class Reduction : std::uint8_t { sum, maximum, minimum };
constexpr auto spellings(Reduction /*tag*/) { return names("sum", "maximum", "minimum"); }
ir::Value reduction_constant(Reduction reduction);

struct VectorApi {
  ir::FragmentRef type;
  ir::FunctionRef reduce_in_lane;       ///< (vector, accumulator, reduction)
  ir::FunctionRef reduce_across_lanes;  ///< (vector, reduction)
  ir::FunctionRef reduce;               ///< (vector, accumulator, reduction)
  ir::FunctionRef broadcast;            ///< (accumulator, vector)
};

/// `row_frag` for Order::row, else `col_frag`.
VectorApi vector_api(const TilePlan& plan, const ir::FragmentRef& accumulator, Order kept);

}  // namespace mmagen::kernels
