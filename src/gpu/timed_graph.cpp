#include "gpu/timed_graph.hpp"

namespace mmagen {
namespace {

using cuda::call;
using cuda::Handle;
using cuda::Owned;

Owned captured(Handle stream, const Turn& turn) {
  constexpr int relaxed = 2;  // A library may allocate while its launch is being captured.
  Handle graph = nullptr;
  call("cuStreamBeginCapture_v2", stream, relaxed);
  try {
    turn();
  } catch (...) {
    // A stream that is left capturing would run nothing more.
    if (cuda::driver().call("cuStreamEndCapture", stream, &graph) == 0)
      cuda::owner_of(graph, "cuGraphDestroy");
    throw;
  }
  call("cuStreamEndCapture", stream, &graph);
  return cuda::owner_of(graph, "cuGraphDestroy");
}

Owned executable(Handle stream, const Turn& turn) {
  Handle graph = nullptr;
  call("cuGraphInstantiateWithFlags", &graph, captured(stream, turn).get(), 0ULL);
  Owned owner = cuda::owner_of(graph, "cuGraphExecDestroy");
  call("cuGraphUpload", graph, stream);
  return owner;
}

Owned new_event() {
  Handle event = nullptr;
  call("cuEventCreate", &event, 0U);
  return cuda::owner_of(event, "cuEventDestroy_v2");
}

}  // namespace

std::vector<double> time_graphs(Handle stream, const std::vector<Turn>& turns,
                                const std::vector<std::size_t>& order) {
  std::vector<Owned> graphs(turns.size());
  for (std::size_t i = 0; i < turns.size(); ++i) graphs[i] = executable(stream, turns[i]);
  std::vector<Owned> events(order.size() + 1);
  for (Owned& event : events) event = new_event();

  call("cuEventRecord", events.front().get(), stream);
  for (std::size_t i = 0; i < order.size(); ++i) {
    call("cuGraphLaunch", graphs[order[i]].get(), stream);
    call("cuEventRecord", events[i + 1].get(), stream);
  }
  call("cuEventSynchronize", events.back().get());

  std::vector<double> times;
  for (std::size_t i = 0; i < order.size(); ++i) {
    float milliseconds = 0;
    call("cuEventElapsedTime", &milliseconds, events[i].get(), events[i + 1].get());
    times.push_back(1000.0 * milliseconds);
  }
  return times;
}

}  // namespace mmagen
