// How two layouts of one matrix relate.
#pragma once

#include "layout/layout.hpp"

namespace mmagen {

/// The same digits, each cut into digits of radix 2 and then what is odd.
std::vector<Digit> factored(const std::vector<Digit>& digits);

/// A mask of the lane bits whose digits are copies, or unused.
int redundant_lanes(const Layout& layout);

/// Where `from` holds each element of `to`: a factored layout with `to`'s digits, whose rows are
/// `from`'s lanes and whose columns are its slots. Of several copies, a lane takes the nearest.
Layout sources(const Layout& to, const Layout& from);

}  // namespace mmagen
