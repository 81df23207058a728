// The workspaces of one launcher, for a caller that does not bring its own.
#pragma once

#include <atomic>
#include <list>

#include "gpu/gpu.hpp"

namespace mmagen {

/// Launches that may overlap need a workspace each: so each stream has one, and each stream of each
/// captured graph. Kernels leave a workspace ready for the next launch, so it is zeroed only when
/// it is allocated, a graph holds no node for that, and a destroyed graph's goes to a new owner
/// where the driver can tell that it is gone.
class Workspaces {
 public:
  explicit Workspaces(Gpu& gpu) : gpu_(gpu) {}

  /// For a launch on the device's stream. The GPU must be current.
  DeviceAddress for_launch(std::size_t bytes);

 private:
  struct Owner {
    Handle stream = nullptr;
    std::optional<std::uint64_t> capture;
    bool operator==(const Owner&) const = default;
  };
  struct Workspace {
    Buffer memory;
    std::size_t bytes = 0;
    Owner owner;
    /// Set by the driver, on a thread of its own, once the owning graph is gone and has finished.
    std::shared_ptr<std::atomic<bool>> is_spare = std::make_shared<std::atomic<bool>>();
  };

  /// Lets go of the owner's smaller workspaces, and returns the size of the largest.
  std::size_t outgrow(const Owner& owner);
  Workspace& spare_or_new(std::size_t bytes);

  Gpu& gpu_;
  std::list<Workspace> all_;
};

}  // namespace mmagen
