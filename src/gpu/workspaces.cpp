#include "gpu/workspaces.hpp"

#include <algorithm>

#include "gpu/scopes.hpp"

namespace mmagen {
namespace {

using cuda::call;
using cuda::Handle;
using Flag = std::shared_ptr<std::atomic<bool>>;

struct Capture {
  std::optional<std::uint64_t> id;
  Handle graph = nullptr;
};

Capture capture_on(Handle stream) {
  constexpr int active = 1;
  int status = 0;
  std::uint64_t id = 0;
  Handle graph = nullptr;
  call("cuStreamGetCaptureInfo_v2", stream, &status, &id, &graph, static_cast<Handle**>(nullptr),
       static_cast<std::size_t*>(nullptr));
  return status == active ? Capture{id, graph} : Capture{};
}

/// Zeroes the memory on a stream of its own, so that no graph capture records it.
void zero(DeviceAddress address, std::size_t bytes) {
  constexpr unsigned non_blocking = 1;
  Handle stream = nullptr;
  call("cuStreamCreate", &stream, non_blocking);
  call("cuMemsetD8Async", address, std::uint8_t{0}, bytes, stream);
  call("cuStreamSynchronize", stream);
  call("cuStreamDestroy_v2", stream);
}

/// Sets `flag` once the graph and every executable graph made from it are destroyed.
void set_when_gone(Handle graph, const Flag& flag) {
  constexpr unsigned no_destructor_sync = 1;
  constexpr unsigned move_reference = 1;
  void (*const set)(void*) = [](void* held) {
    const std::unique_ptr<Flag> owned(static_cast<Flag*>(held));
    **owned = true;
  };
  Handle object = nullptr;
  call("cuUserObjectCreate", &object, static_cast<void*>(new Flag(flag)), set, 1U,
       no_destructor_sync);
  call("cuGraphRetainUserObject", graph, object, 1U, move_reference);
}

}  // namespace

DeviceAddress Workspaces::for_launch(std::size_t bytes) {
  const Capture capture = capture_on(gpu_.stream());
  const Owner owner{gpu_.stream(), capture.id};
  for (const Workspace& each : all_) {
    if (each.owner == owner && each.bytes >= bytes) return each.memory.address();
  }
  const cuda::BesideCapture beside_capture;
  // Doubling keeps sizes that creep upwards from allocating each time.
  Workspace& found = spare_or_new(std::max(bytes, 2 * outgrow(owner)));
  found.owner = owner;
  *found.is_spare = false;
  if (capture.id) set_when_gone(capture.graph, found.is_spare);
  return found.memory.address();
}

std::size_t Workspaces::outgrow(const Owner& owner) {
  std::size_t largest = 0;
  for (const Workspace& each : all_) {
    if (each.owner == owner) largest = std::max(largest, each.bytes);
  }
  if (largest != 0 && !owner.capture) {  // A graph goes on using all that it has.
    call("cuStreamSynchronize", owner.stream);
    all_.remove_if([&](const Workspace& each) { return each.owner == owner; });
  }
  return largest;
}

Workspaces::Workspace& Workspaces::spare_or_new(std::size_t bytes) {
  for (Workspace& each : all_) {
    if (*each.is_spare && each.bytes >= bytes) return each;
  }
  Buffer memory(gpu_, bytes);
  zero(memory.address(), bytes);
  return all_.emplace_back(Workspace{std::move(memory), bytes});
}

}  // namespace mmagen
