// A fragment's loads and stores by a planned Access.
#pragma once

#include "ir/builder.hpp"
#include "plan/smem/access.hpp"

namespace mmagen::kernels {

enum class Direction : std::uint8_t { load, store };
constexpr auto spellings(Direction /*tag*/) { return names("load", "store"); }

/// The constant `row_major` or `col_major`.
ir::Value order_constant(Order order);

struct Transfers {
  const Target& target;
  ir::FragmentRef type;
  Order order;  ///< In memory, unless a call names the other.

  /// `load(fragment, memory, stride, order)`, an element at a time. If `bounded`, `rows` and `cols`
  /// follow the stride.
  [[nodiscard]] ir::FunctionRef by_elements(Direction direction, bool bounded) const;
  /// `load_aligned(fragment, memory, stride)`. It counts in ints, which saves instructions.
  [[nodiscard]] ir::FunctionRef aligned(Direction direction) const;
  /// `load_shared(fragment, address, stride, order)`
  [[nodiscard]] ir::FunctionRef shared(Direction direction) const;
  /// `load(fragment, tile, row, col)`. `offset` is the tile's function from (row, col) to a byte.
  [[nodiscard]] ir::FunctionRef swizzled(Direction direction, const ir::FragmentRef& tile,
                                         const ir::FunctionRef& offset) const;
};

/// The address of a swizzled tile's element whose line and place in it are the sums of those of
/// two offsets, which share no bit. What is constant in `common` becomes an instruction's offset.
ir::Value swizzled_address(const ir::Value& tile, const ir::Value& own, const ir::Value& common);

}  // namespace mmagen::kernels
