#pragma once

#include <functional>
#include <vector>

#include "gpu/gpu.hpp"

namespace mmagen {

/// The launches of one timed sample, which become one graph.
using Turn = std::function<void()>;

/// Captures each turn in a graph, which leaves out the host's work. Then runs the turns that
/// `order` names with no pause between them, and gives each one's microseconds.
std::vector<double> time_graphs(const Gpu& gpu, const std::vector<Turn>& turns,
                                const std::vector<std::size_t>& order);

}  // namespace mmagen
