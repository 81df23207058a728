// A vector clock: the newest stamp of each actor that is known to be over.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace mmagen::sim {

using Stamp = std::uint32_t;

/// Actors are numbered within their cluster. A clock learns of other clusters' actors only through
/// an atomic counter in global memory (count_in).
class Clock {
 public:
  [[nodiscard]] Stamp at(int actor) const { return stamp_in(stamps_, actor); }
  [[nodiscard]] Stamp at(int other_cluster, int actor) const;
  void raise(int actor, Stamp stamp);
  void join(const Clock& other);

  /// `leaving` labels this cluster's actors with its number, so that the clock can be kept with a
  /// global counter. `entering` undoes that for the cluster that reads it.
  [[nodiscard]] Clock leaving(int cluster) const;
  [[nodiscard]] Clock entering(int cluster) const;

  bool after_prior_grids = false;

 private:
  using Stamps = std::vector<Stamp>;
  using ByCluster = std::map<int, Stamps>;

  static Stamp stamp_in(const Stamps& stamps, int actor) {
    const auto index = static_cast<std::size_t>(actor);
    return index < stamps.size() ? stamps[index] : 0;
  }
  static bool covers(const ByCluster& larger, const ByCluster& smaller);
  void join_elsewhere(const std::shared_ptr<const ByCluster>& other);

  Stamps stamps_;
  /// Shared, since every barrier copies clocks and this part seldom changes.
  std::shared_ptr<const ByCluster> elsewhere_;
};

}  // namespace mmagen::sim
