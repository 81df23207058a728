#pragma once

#include <functional>

#include "gpu/driver.hpp"

namespace mmagen {

/// Launches captured in a CUDA graph, so that timing them leaves out the host's work.
class TimedGraph {
 public:
  TimedGraph(cuda::Handle stream, const std::function<void()>& launches);
  ~TimedGraph();
  TimedGraph(const TimedGraph&) = delete;
  TimedGraph& operator=(const TimedGraph&) = delete;

  /// Runs it once.
  [[nodiscard]] double microseconds() const;

 private:
  cuda::Handle stream_;
  cuda::Handle executable_ = nullptr;
  cuda::Handle start_ = nullptr;
  cuda::Handle stop_ = nullptr;
};

}  // namespace mmagen
