// Times several kernels, the contestants, so that none gains from its place in the order. A turn is
// one timed sample: a CUDA graph of one contestant's launches. A round gives each contestant one
// turn. A card at its power limit changes its clock all the time, so only turns that are close
// together compare.
#pragma once

#include "harness/bench/workload.hpp"

namespace mmagen {

struct Pace {
  double turn_microseconds = 0;
  int rounds = 0;  ///< Fewer if one launch takes longer than a turn.
};
constexpr Pace final_pace{3000, 16};

/// Each contestant's microseconds for one launch, without those of the arena's separator. Each must
/// have been launched before.
std::vector<double> race(const std::vector<Contestant>& contestants, const Workload& workload,
                         const Pace& pace);

double geometric_mean(const std::vector<double>& values);
/// The indices of `values`, from the least value up.
std::vector<std::size_t> ranking(const std::vector<double>& values);

}  // namespace mmagen
