// Many lanes, or many slots, share a row or a column. This numbers the ones that differ.
#pragma once

#include "layout/layout.hpp"

namespace mmagen {

struct Distinct {
  /// Two indices differ if they lie in different blocks of `block`'s rows and columns, which are
  /// powers of two. A side of 0 is ignored.
  Distinct(const std::vector<Digit>& digits, Position block);
  Distinct() = default;

  int count = 1;
  std::vector<Digit> numbers;  ///< From an index to its number, as a column.
  std::vector<Digit> places;   ///< From a number to its first position.
};

}  // namespace mmagen
