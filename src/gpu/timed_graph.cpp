#include "gpu/timed_graph.hpp"

#include <tuple>

namespace mmagen {

using cuda::call;

TimedGraph::TimedGraph(cuda::Handle stream, const std::function<void()>& launches)
    : stream_(stream) {
  constexpr int relaxed = 2;  // A library may allocate while its launch is being captured.
  cuda::Handle graph = nullptr;
  call("cuStreamBeginCapture_v2", stream, relaxed);
  launches();
  call("cuStreamEndCapture", stream, &graph);
  call("cuGraphInstantiateWithFlags", &executable_, graph, 0ULL);
  call("cuGraphDestroy", graph);
  call("cuGraphUpload", executable_, stream);
  call("cuEventCreate", &start_, 0U);
  call("cuEventCreate", &stop_, 0U);
}

TimedGraph::~TimedGraph() {
  std::ignore = cuda::driver().call("cuGraphExecDestroy", executable_);
  for (cuda::Handle event : {start_, stop_})
    std::ignore = cuda::driver().call("cuEventDestroy_v2", event);
}

double TimedGraph::microseconds() const {
  call("cuEventRecord", start_, stream_);
  call("cuGraphLaunch", executable_, stream_);
  call("cuEventRecord", stop_, stream_);
  call("cuEventSynchronize", stop_);
  float milliseconds = 0;
  call("cuEventElapsedTime", &milliseconds, start_, stop_);
  return 1000.0 * milliseconds;
}

}  // namespace mmagen
