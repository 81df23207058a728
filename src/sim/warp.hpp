// Runs a program's steps on one warp.
#pragma once

#include "sim/cluster.hpp"

namespace mmagen::sim {

/// Gives it the kernel's arguments.
void start(Warp& warp, const Launch& launch);
/// Until it has run so many target operations, must wait, or is finished.
void execute(Warp& warp, Cluster& cluster, int operations);

inline bool is_finished(const Warp& warp, const Launch& launch) {
  return warp.position == launch.program.steps.size();
}

}  // namespace mmagen::sim
