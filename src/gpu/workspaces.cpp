#include "gpu/workspaces.hpp"

#include <algorithm>

#include "gpu/scopes.hpp"

namespace mmagen {

DeviceAddress Workspaces::for_launch(std::size_t bytes) {
  const Capture capture = gpu_.driver().capture_on(gpu_.stream());
  const Owner owner{gpu_.stream(), capture.id};
  for (const Workspace& each : all_) {
    if (each.owner == owner && each.bytes >= bytes) return each.memory.address();
  }
  const BesideCapture beside_capture(gpu_.driver());
  // Doubling keeps sizes that creep upwards from allocating each time.
  Workspace& found = spare_or_new(std::max(bytes, 2 * outgrow(owner)));
  found.owner = owner;
  *found.is_spare = false;
  if (capture.id) gpu_.driver().set_when_gone(capture.graph, found.is_spare);
  return found.memory.address();
}

std::size_t Workspaces::outgrow(const Owner& owner) {
  std::size_t largest = 0;
  for (const Workspace& each : all_) {
    if (each.owner == owner) largest = std::max(largest, each.bytes);
  }
  if (largest != 0 && !owner.capture) {  // A graph goes on using all that it has.
    gpu_.driver().wait_for_stream(owner.stream);
    all_.remove_if([&](const Workspace& each) { return each.owner == owner; });
  }
  return largest;
}

Workspaces::Workspace& Workspaces::spare_or_new(std::size_t bytes) {
  for (Workspace& each : all_) {
    if (*each.is_spare && each.bytes >= bytes) return each;
  }
  Buffer memory(gpu_, bytes);
  // It is zeroed on a stream of its own, so that no graph capture records that.
  const Owned stream = gpu_.driver().new_stream(StreamKind::non_blocking);
  gpu_.driver().fill(memory.address(), 0, bytes, stream.get());
  gpu_.driver().wait_for_stream(stream.get());
  return all_.emplace_back(Workspace{std::move(memory), bytes});
}

}  // namespace mmagen
