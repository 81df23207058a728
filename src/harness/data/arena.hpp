// What timing needs of a GPU. Tests put the simulator and a made-up clock behind it.
#pragma once

#include "gpu/peers/library.hpp"
#include "gpu/timed_graph.hpp"

namespace mmagen {

class Arena {
 public:
  Arena() = default;
  virtual ~Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  virtual Device& device() = 0;
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;
  /// What runs before each timed launch; empty if launches are timed back to back.
  virtual Turn separator() = 0;
  virtual void copy(DeviceAddress destination, DeviceAddress source, std::size_t bytes) = 0;
  virtual void fill(DeviceAddress destination, std::uint8_t value, std::size_t bytes) = 0;
  /// Loads a binary beside the others. The result makes its kernels those that `device` launches.
  virtual std::function<void()> load(const std::string& binary) = 0;
  /// Runs the timed samples that `order` names with no pause between them, and gives each one's
  /// microseconds.
  virtual std::vector<double> time(const std::vector<Turn>& turns,
                                   const std::vector<std::size_t>& order) = 0;
  /// The kernels of the vendor's library for it, if there is one. Fails if that is not installed.
  virtual std::vector<Contestant> peers(const GemmProblem& problem) = 0;
  /// The scales that the library for dense products takes.
  [[nodiscard]] virtual std::vector<ScaleMode> peer_scale_modes() const = 0;
  /// Fails if a kernel has faulted, after which nothing more can run.
  virtual void require_alive() = 0;
};

}  // namespace mmagen
