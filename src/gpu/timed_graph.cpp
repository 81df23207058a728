#include "gpu/timed_graph.hpp"

namespace mmagen {
namespace {

Owned captured(Driver& driver, Handle stream, const Turn& turn) {
  driver.begin_capture(stream);
  try {
    turn();
  } catch (...) {
    driver.abandon_capture(stream);
    throw;
  }
  return driver.end_capture(stream);
}

}  // namespace

std::vector<double> time_graphs(const Gpu& gpu, const std::vector<Turn>& turns,
                                const std::vector<std::size_t>& order) {
  Driver& driver = gpu.driver();
  Handle stream = gpu.stream();
  std::vector<Owned> graphs(turns.size());
  for (std::size_t i = 0; i < turns.size(); ++i)
    graphs[i] = driver.instantiate(captured(driver, stream, turns[i]).get(), stream);
  std::vector<Owned> events(order.size() + 1);
  for (Owned& event : events) event = driver.new_event();

  driver.record(events.front().get(), stream);
  for (std::size_t i = 0; i < order.size(); ++i) {
    driver.launch_graph(graphs[order[i]].get(), stream);
    driver.record(events[i + 1].get(), stream);
  }
  driver.wait_for_event(events.back().get());

  std::vector<double> times(order.size());
  for (std::size_t i = 0; i < order.size(); ++i)
    times[i] = 1000.0 * driver.milliseconds_between(events[i].get(), events[i + 1].get());
  return times;
}

}  // namespace mmagen
