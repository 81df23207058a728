// How the gate and the up of a gated layer meet in one lane.
//
// A kernel always sees them side by side: its line 2 j of B is gate j, and line 2 j + 1 is up j.
// Where the caller has them in halves, the loads and packing interleave them. In every accumulator
// the two then lie in adjacent slots of a lane, or in the same slot of two lanes, which trade.
#pragma once

#include "layout/layout.hpp"

namespace mmagen {

struct PairsPlan {
  /// Of the results in D. Slot i comes from the accumulator's slots 2 i and 2 i + 1.
  Layout layout;
  /// If not 0, the lanes with this bit hold the ups. Each takes the gate of its odd slots from its
  /// partner, and gives that the up of its even ones.
  int partner_bit = 0;
};

/// `along` is the axis of `accumulator` that counts the caller's N.
PairsPlan plan_pairs(Layout accumulator, int Position::* along);

}  // namespace mmagen
